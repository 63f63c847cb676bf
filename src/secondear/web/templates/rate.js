const player = byId("player");
const KEYS = { p: "pass", f: "fail", c: "cannot_tell", x: "not_applicable" };
const SKIP_S = 3;
const IDLE_S = 120;
let items = [];
let shown = null; // { place, id, view, question }
let lastActive = performance.now();

const spaced = (name) => name.replaceAll("_", " ");

// Time counts while the rater listens or acts, not while the page lies open.
function countTime() {
  const seconds = (performance.now() - lastActive) / 1000;
  lastActive = performance.now();
  if (shown?.view && !shown.view.done) shown.view.response.seconds += Math.min(seconds, IDLE_S);
}

// Only what was changed in this tab is sent.
function change(edit) {
  const { id, view, place } = shown;
  countTime();
  edit(view.response);
  edit(view.changes ??= { answers: {}, tags: {} });
  save(id, { ...view.changes, seconds: view.response.seconds }, (reply) => {
    Object.assign(view, reply);
    items[place].done = reply.done;
    showProgress();
    if (view.practice && reply.done && shown.view === view) render();
  });
}

function showProgress() {
  Object.assign(byId("progress"), { max: items.length || 1, value: items.filter((item) => item.done).length });
}

function focusQuestion(number) {
  const questions = [...document.querySelectorAll(".question")];
  shown.question = Math.max(0, Math.min(questions.length - 1, number));
  questions.forEach((question, index) => question.classList.toggle("now", index === shown.question));
  questions[shown.question].scrollIntoView({ block: "nearest" });
}

function question({ name, question: text, answer: kind, choices }, number) {
  const { response, feedback, practice, done } = shown.view;
  const agreed = feedback[name];
  const choice = ([answer, meaning], place) => {
    // A category has no number of its own, so its place is its key.
    const key = kind === "category" && place < 9 && !["cannot_tell", "not_applicable"].includes(answer) ? `${place + 1}` : "";
    const input = Object.assign(make("input"), { type: "radio", name, value: answer, checked: response.answers[name] === answer });
    input.dataset.key = key;
    input.addEventListener("change", () => {
      change((draft) => { draft.answers[name] = answer; });
      focusQuestion(number + 1);
    });
    return make("label", answer === agreed?.answer && "agreed", input, make("b", "", key ? `${key}. ${spaced(answer)}` : spaced(answer)), make("span", "", meaning));
  };
  const right = agreed?.answer === response.answers[name];
  const verdict = agreed && make("p", right ? "notice right" : "notice", right ? "You agree. " : `The agreed answer is ${spaced(agreed.answer)}. `, agreed.reason);
  const node = make("fieldset", "panel question", make("p", "", make("b", "", text)), choices.map(choice), verdict);
  return Object.assign(node, { disabled: practice && done, ariaLabel: text });
}

function field(label, input, value, store) {
  input.value = value;
  input.addEventListener("input", () => change((draft) => store(draft, input.value)));
  return make("label", "", label, input);
}

function transcript({ goal, turns, context = [] }) {
  const line = (role, text) => make("div", `turn ${role}`, make("b", "", role), make("span", "", text));
  const words = (turn) => [turn.text, ...(turn.tool_calls ?? []).map((call) => `→ ${call.name}(${call.arguments})`)].filter(Boolean).join("\n");
  const given = ({ kind, name, text }) =>
    kind === "document" ? make("details", "", make("summary", "", name), line("text", text)) : line("given", `${name}: ${text}`);
  const lines = [goal && line("goal", goal), ...context.map(given), ...turns.map((turn) => line(turn.role, words(turn)))].filter(Boolean);
  return lines.length > 0 && Object.assign(make("div", "panel transcript", lines), { tabIndex: 0 });
}

function render() {
  const { view } = shown;
  const tags = Object.entries(view.tags).map(([name, values]) => field(
    spaced(name),
    values.length ? make("select", "", ["", ...values].map((value) => new Option(value))) : Object.assign(make("input"), { maxLength: 100 }),
    view.response.tags[name] ?? "", (draft, value) => { draft.tags[name] = value; },
  ));
  const note = field("Note", Object.assign(make("textarea"), { id: "note", maxLength: 10000 }), view.response.note, (draft, value) => { draft.note = value; });
  const words = transcript(view);
  byId("item").replaceChildren(make(
    "div", words && "columns", words,
    make(
      "div", "",
      view.practice && make("p", "notice right", "Practice: once you have answered every question, you see the agreed answers."),
      view.instructions && make("details", "", make("summary", "", "Instructions"), make("p", "", view.instructions)),
      view.background.map(([name, text]) => make("details", "", make("summary", "", spaced(name)), text.split("\n").map((line) => make("p", "", line)))),
      view.dimensions.map(question), make("div", "fields", tags, note),
    ),
  ));
}

async function open(place) {
  const item = items[place];
  let view = null;
  try {
    view = item && (item.view ??= await request("GET", `/rate/items/${item.id}`));
  } catch (error) {
    return trouble(error.status ? error.message : "The server cannot be reached. Try again.");
  }
  countTime();
  shown = { place, id: item?.id, view };
  player.pause();
  byId("sound").hidden = !view?.audio;
  byId("keys").hidden = !view;
  byId("back").disabled = place === 0;
  byId("next").disabled = !view;
  byId("place").textContent = view ? `${place + 1} of ${items.length}` : "";
  if (!view) {
    const text = items.length ? "That is all. Thank you. You can go back and change an answer." : "There is nothing for you to rate now.";
    return byId("item").replaceChildren(make("p", "panel empty", text));
  }
  if (view.audio) player.src = `/rate/items/${item.id}/audio`;
  render();
  focusQuestion(view.dimensions.findIndex(({ name }) => !(name in view.response.answers)));
  return scrollTo(0, 0);
}

async function next() {
  if (!shown.view) return;
  const { view, place } = shown;
  const unanswered = view.dimensions.findIndex(({ name }) => !(name in view.response.answers));
  if (unanswered >= 0) {
    byId("saved").textContent = "Answer every question first. “Cannot tell” is an answer.";
    focusQuestion(unanswered);
  } else if (!view.practice || view.done) {
    await open(place + 1);
  }
}

const back = () => shown.place > 0 && open(shown.place - 1);

function step(id, by, wraps) {
  const list = byId(id);
  const index = list.selectedIndex + by;
  list.selectedIndex = wraps ? index % list.length : Math.max(0, Math.min(list.length - 1, index));
  list.dispatchEvent(new Event("input"));
}

const ACTIONS = {
  " ": () => shown.view?.audio && (player.paused ? resume(player) : player.pause()),
  arrowleft: () => { player.currentTime -= SKIP_S; },
  arrowright: () => { player.currentTime += SKIP_S; },
  arrowup: () => shown.view && focusQuestion(shown.question - 1),
  arrowdown: () => shown.view && focusQuestion(shown.question + 1),
  "-": () => step("speed", -1),
  "+": () => step("speed", 1),
  "=": () => step("speed", 1),
  s: () => step("solo", 1, true),
  n: () => byId("note")?.focus(),
  enter: next,
  b: back,
};

function answerWith(answer) {
  const input = [...document.querySelectorAll(".question.now input")].find(({ value, dataset }) => (dataset.key || value) === answer);
  if (input?.checked) focusQuestion(shown.question + 1); else input?.click();
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const { target } = event;
  if (key === "escape") return target.blur();
  if (!shown || event.ctrlKey || event.metaKey || event.altKey || target.matches("textarea, select, input:not([type=radio])")) return undefined;
  if (target.matches("button, summary") && key === "enter") return undefined;
  if (target.matches("audio, .transcript") && (key === " " || key.startsWith("arrow"))) return undefined;
  if (!(key in ACTIONS || key in KEYS || /^\d$/.test(key))) return undefined;
  event.preventDefault();
  if (event.repeat && !key.startsWith("arrow")) return undefined; // a held key must not answer every question
  return key in ACTIONS ? ACTIONS[key]() : answerWith(KEYS[key] ?? key);
});
for (const [id, action] of [["next", next], ["back", back]]) byId(id).addEventListener("click", () => { byId(id).blur(); action(); });
player.addEventListener("timeupdate", countTime);
player.addEventListener("error", () => trouble("This recording cannot be played. Answer “cannot tell”, and tell your lead."));
setUpSpeakers(player);

addEventListener("DOMContentLoaded", async () => {
  ({ items } = await request("GET", "/rate/items"));
  showProgress();
  const first = items.findIndex((item) => !item.done);
  open(first < 0 ? items.length : first);
});
