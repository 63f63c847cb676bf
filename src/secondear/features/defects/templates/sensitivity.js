const { cells, audio } = JSON.parse(byId("data").textContent);
const player = byId("player");
let next = [];

// Each entry is a button and the sound that it stands for. They play one after another.
function play(...entries) {
  document.querySelector(".sounding")?.classList.remove("sounding");
  player.pause();
  if (!entries.length) return;
  const [button, sound] = entries[0];
  next = entries.slice(1);
  button.classList.add("sounding");
  load(player, sound);
  resume(player);
}
player.addEventListener("ended", () => play(...next));

function example({ audio: place, noticed, text }) {
  const entries = ["▶ Original", "▶ Damaged"].map((name, side) => [make("button", "", name), audio[place][side]]);
  for (const entry of entries) entry[0].addEventListener("click", () => play(entry));
  const badge = make("span", `badge ${noticed ? "good" : "severe"}`, noticed ? "noticed" : "missed");
  return { entries, row: make("p", "chips", entries.map(([button]) => button), badge, make("span", "wrap", text)) };
}

for (const button of document.querySelectorAll("[data-cell]")) {
  button.addEventListener("click", () => {
    const cell = cells[button.dataset.cell];
    const examples = cell.examples.map(example);
    document.querySelector("[aria-current=true]")?.removeAttribute("aria-current");
    button.setAttribute("aria-current", true);
    byId("cell").hidden = false;
    byId("cell").replaceChildren(make(
      "div", "columns",
      make("div", "", make("b", "wrap", cell.title), cell.lines.map((line) => make("p", "", line))),
      make("div", "", examples.length ? examples.map(({ row }) => row) : make("small", "", "No audio: the clips were not given.")),
    ));
    byId("cell").scrollIntoView({ block: "nearest" });
    play(...(examples[0]?.entries ?? []));
  });
}
