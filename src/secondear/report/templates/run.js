const { rows, details } = JSON.parse(byId("data").textContent);
const PAGE_ROWS = 50;
const LEAD_S = 1.5;
const TRAIL_S = 1.5;

// Playing

const player = byId("player");
let playing = null;

const clipAt = (call, seconds) => call.clips.find(([start, end]) => start <= seconds && seconds < end);

function play(call, view, start, end = Infinity, lead = 0) {
  const clip = clipAt(call, start);
  if (!clip) return;
  if (playing && !player.paused && playing.view === view && playing.start === start) return player.pause();
  if (playing?.clip !== clip) load(player, clip[2]);
  playing = { clip, view, start, end };
  player.currentTime = Math.max(0, start - lead - clip[0]);
  resume(player);
}

function follow() {
  const seconds = playing.clip[0] + player.currentTime;
  playing.view.show(seconds);
  if (seconds >= playing.end) player.pause();
}

player.addEventListener("timeupdate", follow);
player.addEventListener("play", function eachFrame() {
  follow();
  if (!player.paused) requestAnimationFrame(eachFrame);
});
for (const event of ["play", "pause"]) {
  player.addEventListener(event, () => {
    for (const button of document.querySelectorAll(".toggle")) {
      button.textContent = !player.paused && button === playing.view.toggle ? "❚❚ Pause" : "▶ Play";
    }
  });
}

// One call

function playButton(call, view, className, [start, end], margin, ...children) {
  const button = make("button", className, ...children);
  button.disabled = start === null || !clipAt(call, start);
  button.addEventListener("click", (event) => {
    event.stopPropagation();
    play(call, view, start, margin ? end + TRAIL_S : Infinity, margin ? LEAD_S : 0);
  });
  return button;
}

function waveform(peaks) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = document.createElementNS(svg.namespaceURI, "path");
  svg.setAttribute("viewBox", `0 -105 ${peaks.length} 210`);
  svg.setAttribute("preserveAspectRatio", "none");
  path.setAttribute("d", peaks.map((peak, x) => `M${x} ${-peak}h1V${peak}h-1z`).join(""));
  svg.append(path);
  return svg;
}

function timeline(call, view) {
  const place = (node, start, end) => {
    node.style.left = `${(100 * start) / call.duration_s}%`;
    if (end !== undefined) node.style.width = `${(100 * (end - start)) / call.duration_s}%`;
    return node;
  };
  const wide = ([start, end], share) => (end - start) / call.duration_s > share;
  const roles = call.layout === "split" ? ["caller", "agent"] : ["mixed"];
  const step = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600].find((s) => call.duration_s / s <= 12);
  const ticks = Array.from({ length: Math.ceil((0.96 * call.duration_s) / step) }, (_, i) => i * step);
  const playhead = make("i", "playhead");
  playhead.hidden = true;
  const lanes = make(
    "div", "lanes",
    roles.map((role) => make(
      "div", `lane ${role}`,
      call.speech.filter(([who]) => (who ?? "mixed") === role).map(([, ...span]) => place(make("i"), ...span)),
      call.outlines[role] && waveform(call.outlines[role]),
    )),
    call.gaps.filter((gap) => wide(gap, 0.022))
      .map(([start, end]) => place(make("span", "gap", `${(end - start).toFixed(1)} s`), start, end)),
    call.incidents.map((incident) => {
      const label = (wide(incident.span, 0.06) || call.incidents.length === 1) && incident.name;
      const mark = playButton(call, view, `mark ${incident.severity}`, incident.span, true, label);
      mark.title = incident.text;
      mark.setAttribute("aria-label", incident.name);
      return place(mark, ...incident.span);
    }),
    ticks.map((seconds) => place(make("span", "tick", clock(seconds)), seconds)),
    call.clips.map(([start, end]) => place(make("i", "audible"), start, end)),
    playhead,
  );
  lanes.addEventListener("click", (event) => {
    const box = lanes.getBoundingClientRect();
    play(call, view, ((event.clientX - box.left) / box.width) * call.duration_s);
  });
  view.movePlayhead = (seconds) => { place(playhead, seconds).hidden = false; };
  if (call.clips.length) {
    view.toggle = make("button", "play toggle", "▶ Play");
    view.toggle.addEventListener("click", () => {
      if (playing?.view !== view) return play(call, view, call.clips[0][0]);
      playing.end = Infinity;
      return player.paused ? player.play() : player.pause();
    });
  }
  return make("div", "timeline", make("div", "names", roles.map((role) => make("div", role, role))), lanes);
}

function scores(call, view, judge) {
  return [
    make("h3", "", `Judge: ${judge.name}`),
    ...judge.scores.map((score) => make(
      "p", "score",
      make("b", "", `${score.name}: ${score.answer} `),
      score.verdict && make("span", `badge ${score.verdict[1]}`, score.verdict[0]),
      score.caution && make("span", "badge severe", score.caution),
      make(
        "small", "", score.reason,
        score.spans.map((span) => playButton(call, view, "play", span, true, `▶ ${clock(span[0])}`)),
        score.turns.map((turn) => Object.assign(make("button", "play", `turn ${turn + 1}`), { onclick: () => view.showTurn(turn) })),
      ),
    )),
  ];
}

function detail(row) {
  const call = details[row.rank];
  const alone = make("code", "", `secondear run --where id=${/^[\w./-]+$/.test(row.id) ? row.id : "ID"}`);
  if (!call) return make("small", "", "Only the worst calls fit in this file. For this one's own report: ", alone);
  const view = {};
  const turns = call.turns.map(([role, text, start, end], index) => playButton(
    call, view, `turn ${role ?? "mixed"}`, [start, end], false,
    make("span", "time", start === null ? index + 1 : clock(start)), make("b", "", role), make("span", "", text),
  ));
  const transcript = make("div", "transcript", turns);
  view.showTurn = (shown) => {
    turns.forEach((turn, index) => turn.classList.toggle("now", index === shown));
    transcript.scrollTop = turns[shown].offsetTop - 120;
  };
  view.show = (seconds) => {
    view.movePlayhead(seconds);
    call.turns.forEach(([, , start, end], index) => {
      const now = start !== null && start <= seconds && seconds < end;
      if (now && !turns[index].classList.contains("now")) transcript.scrollTop = turns[index].offsetTop - 120;
      turns[index].classList.toggle("now", now);
    });
  };
  const whole = call.clips.some(([start, end]) => start === 0 && end >= call.duration_s);
  return make(
    "div", "",
    [...call.warnings, call.silent_because].filter(Boolean).map((text) => make("p", "notice", text)),
    call.layout !== "text" && timeline(call, view),
    make(
      "div", "columns",
      make(
        "div", "",
        call.layout !== "text" && make("h3", "", call.incidents.length ? "Incidents: click one to hear it" : "No incidents", view.toggle),
        call.incidents.map((incident) => playButton(
          call, view, `incident ${incident.severity}`, incident.span, true,
          make("span", "time", `▶ ${clock(incident.span[0])}`),
          make("span", "", make("b", "", `${incident.name}. `), incident.text),
        )),
        call.judges.flatMap((judge) => scores(call, view, judge)),
      ),
      make("div", "", make("h3", "", "Transcript"), turns.length ? transcript : make("small", "", "None. Add --transcribe to make one.")),
    ),
    make("p", "facts", Object.entries(call.facts).map(([name, value]) => `${name}: ${value}`).join(" · ")),
    call.layout !== "text" && !whole && !call.silent_because && make(
      "p", "facts", call.clips.length ? "The underlined parts play here. " : "Its audio did not fit in this file. ",
      "For this call's own report: ", alone,
    ),
  );
}

// The list

rows.forEach((row, rank) => {
  row.rank = rank;
  row.words = [row.id, row.agent, ...row.tags].join(" ").toLowerCase();
});
const opened = new Set([0]);
const order = { key: "rank", sign: 1 };
let limit = PAGE_ROWS;

function callRow(row) {
  const [length, median, p95, lowest] = row.numbers;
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

function compare(one, other) {
  const [a, b] = [one, other].map((row) => (order.key in row ? row[order.key] : row.numbers[order.key]));
  if (a === null || b === null) return (a === null) - (b === null); // missing is last either way
  return order.sign * (typeof a === "string" ? a.localeCompare(b, undefined, { numeric: true }) : a - b);
}

function render() {
  player.pause();
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const fault = byId("fault").value;
  const hasFault = (row) => (fault === "review" ? row.review : row.faults.some(([name]) => name === fault));
  const shown = rows.filter((row) => words.every((word) => row.words.includes(word)) && (!fault || hasFault(row)));
  byId("table").tBodies[0].replaceChildren(...shown.sort(compare).slice(0, limit).flatMap(callRow));
  byId("count").textContent = `${shown.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")}`;
  byId("more").hidden = shown.length <= limit;
}

for (const name of new Set(rows.flatMap((row) => row.faults.map(([fault]) => fault)))) byId("fault").add(new Option(name));
for (const id of ["search", "fault"]) byId(id).addEventListener("input", () => { limit = PAGE_ROWS; render(); });
byId("more").addEventListener("click", () => { limit += 4 * PAGE_ROWS; render(); });
for (const button of document.querySelectorAll("[data-sort]")) {
  button.addEventListener("click", () => {
    const key = button.dataset.sort;
    order.sign = order.key === key ? -order.sign : "012".includes(key) ? -1 : 1;
    order.key = key;
    document.querySelector("[aria-sort]").removeAttribute("aria-sort");
    button.parentNode.setAttribute("aria-sort", order.sign > 0 !== (key === "rank") ? "ascending" : "descending");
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
