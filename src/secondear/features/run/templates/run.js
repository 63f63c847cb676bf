const { rows, details } = JSON.parse(byId("data").textContent);
const PAGE_ROWS = 50;
const LARGEST_FIRST = ["length", "median", "p95"];

function whereToHear(row) {
  const isServed = Boolean(document.querySelector("nav"));
  if (isServed) return Object.assign(make("a", "", "Open the whole call."), { href: `/conversations/${row.key}` });
  if (rows.length === 1) return null;
  const id = /^[\w./-]+$/.test(row.id) ? row.id : "ID"; // any other would need quoting in a shell
  return ["For this call's own report: ", make("code", "", `secondear run --where id=${id}`)];
}

function detail(row) {
  const call = details[row.rank];
  if (!call) return make("small", "", "Only the worst calls fit in this report. ", whereToHear(row));
  const whole = call.clips.some(([start, end]) => start === 0 && end >= call.duration_s);
  return make(
    "div", "", callDetail(call, {}),
    call.layout !== "text" && !whole && !call.silent_because && make(
      "p", "facts", call.clips.length ? "The underlined parts play here. " : "Its audio did not fit in this file. ",
      whereToHear(row),
    ),
  );
}

rows.forEach((row, rank) => {
  row.rank = rank;
  [row.length, row.median, row.p95, row.lowest] = row.numbers;
  row.faultNames = [...row.faults.map(([name]) => name), ...(row.counted_as ?? [])];
  row.words = [row.id, row.agent, ...row.tags, row.others].join(" ").toLowerCase();
});
const opened = new Set([0]);
const order = { key: "rank", sign: 1 };
let limit = PAGE_ROWS;

function callRow(row) {
  const { length, median, p95, lowest } = row;
  const cell = (value, show) => make("td", "number", value === null ? make("small", "", "n/a") : show(value));
  const seconds = (value) => `${value.toFixed(2)} s`;
  const opener = make("button", "", row.id);
  const line = make(
    "tr", "call", make("td", "", opener), make("td", "", row.agent),
    make(
      "td", "",
      row.faults.map(([name, severity, count]) => make("span", `badge ${severity}`, count > 1 ? `${name} × ${count}` : name)),
      row.review === 1 && make("span", "badge review", "Needs review"),
      row.warned === 1 && make("span", "badge moderate", "Warning"),
    ),
    cell(length, clock), cell(median, seconds), cell(p95, seconds), cell(lowest, (value) => value.toFixed(1)),
  );
  const below = make("tr", "detail", Object.assign(make("td"), { colSpan: 7 }));
  const refresh = () => {
    const open = opened.has(row.rank);
    if (open && !below.firstChild.firstChild) below.firstChild.append(detail(row));
    below.hidden = !open;
    line.classList.toggle("open", open);
    opener.setAttribute("aria-expanded", open);
  };
  line.addEventListener("click", () => {
    if (opened.delete(row.rank)) player.pause(); else opened.add(row.rank);
    refresh();
  });
  refresh();
  return [line, below];
}

function compare(first, second) {
  const [a, b] = [first[order.key], second[order.key]];
  if (a === null || b === null) return (a === null) - (b === null); // missing is last either way
  return order.sign * (typeof a === "string" ? a.localeCompare(b, undefined, { numeric: true }) : a - b);
}

function render() {
  player.pause();
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const fault = byId("fault").value;
  const hasFault = (row) => (fault === "review" ? row.review : row.faultNames.includes(fault));
  const shown = rows.filter((row) => words.every((word) => row.words.includes(word)) && (!fault || hasFault(row)));
  byId("table").tBodies[0].replaceChildren(...shown.sort(compare).slice(0, limit).flatMap(callRow));
  byId("count").textContent = `${shown.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")}`;
  byId("more").hidden = shown.length <= limit;
}

for (const name of new Set(rows.flatMap((row) => row.faultNames))) byId("fault").add(new Option(name));
for (const id of ["search", "fault"]) byId(id).addEventListener("input", () => { limit = PAGE_ROWS; render(); });
byId("more").addEventListener("click", () => { limit += 4 * PAGE_ROWS; render(); });
for (const button of document.querySelectorAll("[data-sort]")) {
  button.addEventListener("click", () => {
    const key = button.dataset.sort;
    if (order.key === key) order.sign = -order.sign;
    else order.sign = LARGEST_FIRST.includes(key) ? -1 : 1;
    order.key = key;
    document.querySelector("[aria-sort]").removeAttribute("aria-sort");
    const isAscending = key === "rank" ? order.sign < 0 : order.sign > 0; // the first rank has the most wrong
    button.parentNode.setAttribute("aria-sort", isAscending ? "ascending" : "descending");
    render();
  });
}
for (const button of document.querySelectorAll("[data-fault]")) {
  button.addEventListener("click", () => {
    byId("fault").value = button.dataset.fault;
    render();
    byId("calls").scrollIntoView();
  });
}
byId("split")?.addEventListener("input", (event) => {
  document.querySelectorAll(".split").forEach((panel, index) => { panel.hidden = index !== +event.target.value; });
});
render();
