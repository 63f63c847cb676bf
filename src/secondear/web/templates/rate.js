const player = byId("player");
const KEYS = { p: "pass", f: "fail", c: "cannot_tell", x: "not_applicable" };
const SKIP_S = 3;
const IDLE_S = 120;
const NEXT_DIGIT_MS = 900;
let typed = { digits: "" };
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

// The address names the rater, so that this tab stays theirs when somebody else signs in beside it.
const itemsUrl = (path) => `/rate/items${path}${location.search}`;

// A response as { "note": …, "answers.NAME": …, "tags.NAME": … }.
const flat = (response) => Object.fromEntries([
  ["note", response.note],
  ...["answers", "tags"].flatMap((part) => Object.entries(response[part]).map(([name, value]) => [`${part}.${name}`, value])),
]);

function put(response, key, value) {
  const [, part, name] = key.match(/^(\w+)\.?(.*)$/);
  if (name) response[part][name] = value; else response[part] = value;
}

// Only unsaved changes are sent, each with the value that it replaces, so an old tab undoes nothing.
async function sendChanges({ id, view, place }) {
  const sent = flat(view.response);
  const body = { answers: {}, tags: {}, seen: {}, seconds: view.response.seconds };
  for (const [key, value] of Object.entries(sent)) {
    if (value === (view.stored[key] ?? "")) continue;
    put(body, key, value);
    body.seen[key] = view.stored[key] ?? "";
  }
  const { done, feedback, response } = await request("PUT", itemsUrl(`/${id}`), body);
  const showsFeedback = view.practice && done && !view.done;
  Object.assign(view, { done, feedback, stored: flat(response) });
  const newer = Object.entries(view.stored).filter(([key, value]) => value !== (sent[key] ?? ""));
  for (const [key, value] of newer) put(view.response, key, value);
  items[place].done = done;
  showProgress();
  if (shown.view === view && (showsFeedback || newer.length)) render();
  const isRefused = newer.some(([key]) => key in body.seen);
  return isRefused ? `Item ${place + 1} was changed in another tab, and now shows that newer answer. Change it again if you mean to.` : null;
}

function change(edit) {
  const item = shown;
  countTime();
  edit(item.view.response);
  save(item.id, () => sendChanges(item));
}

function showProgress() {
  Object.assign(byId("progress"), { max: items.length || 1, value: items.filter((item) => item.done).length });
}

function markQuestion(number) {
  const questions = [...document.querySelectorAll(".question")];
  shown.question = Math.max(0, Math.min(questions.length - 1, number));
  questions.forEach((question, index) => question.classList.toggle("now", index === shown.question));
  return questions[shown.question];
}

// Only keys move the page: under a pointer, it would put another answer beneath a second click.
function focusQuestion(number) {
  const node = markQuestion(number);
  node.focus({ preventScroll: true });
  node.scrollIntoView({ block: "nearest" });
}

function question({ name, question: text, answer: kind, choices }, number) {
  const { response, feedback, practice, done } = shown.view;
  const agreed = feedback[name];
  const choice = ([answer, meaning], place) => {
    // A category has no number of its own, so its place is its key.
    const key = kind === "category" && !["cannot_tell", "not_applicable"].includes(answer) ? `${place + 1}` : "";
    const input = Object.assign(make("input"), { type: "radio", name, value: answer, checked: response.answers[name] === answer });
    input.dataset.key = key;
    input.addEventListener("change", () => {
      change((draft) => { draft.answers[name] = answer; });
      markQuestion(number + 1);
    });
    return make("label", answer === agreed?.answer && "agreed", input, make("b", "", key ? `${key}. ${spaced(answer)}` : spaced(answer)), make("span", "", meaning));
  };
  const right = agreed?.answer === response.answers[name];
  const verdict = agreed && make("p", right ? "notice right" : "notice", right ? "You agree. " : `The agreed answer is ${spaced(agreed.answer)}. `, agreed.reason);
  const node = make("fieldset", "panel question", make("p", "", make("b", "", text)), choices.map(choice), verdict);
  node.addEventListener("focusin", () => markQuestion(number));
  return Object.assign(node, { disabled: practice && done, ariaLabel: text, tabIndex: -1 });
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
  const isInNote = document.activeElement?.id === "note";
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
  markQuestion(shown.question ?? 0);
  if (isInNote) byId("note").focus();
}

async function open(place) {
  const item = items[place];
  let view = null;
  try {
    if (item && !unsaved.has(item.id)) { // it may have changed in another tab
      item.view = await request("GET", itemsUrl(`/${item.id}`));
      item.view.stored = flat(item.view.response);
    }
    view = item?.view;
  } catch (error) {
    return trouble(error.isUnreachable ? `${error.message} Try again.` : error.message);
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
  if (view.audio) player.src = itemsUrl(`/${item.id}/audio`);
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

const keyOf = (input) => input.dataset.key || input.value;
const choicesNow = () => [...document.querySelectorAll(".question.now input")];

function answerWith(answer) {
  const number = shown.question;
  const input = choicesNow().find((choice) => keyOf(choice) === answer);
  if (!input) return;
  input.click();
  focusQuestion(number + 1);
}

function finishNumber() {
  const { digits, timer } = typed;
  clearTimeout(timer);
  typed = { digits: "" };
  if (digits) answerWith(digits);
}

// A digit waits a moment only if it could be the start of a longer answer, as 1 is of 10.
function typeDigit(digit) {
  const startingWith = (digits) => choicesNow().map(keyOf).filter((key) => key.startsWith(digits));
  if (!startingWith(typed.digits + digit).length) finishNumber();
  clearTimeout(typed.timer);
  typed = { digits: typed.digits + digit, timer: setTimeout(finishNumber, NEXT_DIGIT_MS) };
  if (startingWith(typed.digits).every((key) => key === typed.digits)) finishNumber();
}

document.addEventListener("keydown", (event) => {
  const key = event.key.toLowerCase();
  const { target } = event;
  const isDigit = /^\d$/.test(key);
  if (!isDigit && key !== "shift") finishNumber();
  if (key === "escape") return target.blur();
  if (!shown || event.ctrlKey || event.metaKey || event.altKey || target.matches("#item :is(textarea, select, input:not([type=radio]))")) return undefined;
  if (target.matches("a, button, summary") && key === "enter") return undefined;
  if (target.matches(".transcript") && (key === " " || key.startsWith("arrow"))) return undefined;
  if (!(key in ACTIONS || key in KEYS || isDigit)) return undefined;
  event.preventDefault();
  event.stopPropagation(); // or the player would act on it too
  if (event.repeat && !key.startsWith("arrow")) return undefined; // a held key must not answer every question
  if (isDigit) return typeDigit(key);
  return key in ACTIONS ? ACTIONS[key]() : answerWith(KEYS[key]);
}, true);
document.addEventListener("pointerdown", () => {
  if (typed.digits) choicesNow().find((choice) => keyOf(choice) === typed.digits)?.click();
  clearTimeout(typed.timer);
  typed = { digits: "" };
});
// The second click of a double click is never an answer or a step.
document.addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest(".question label, #next, #back")) return;
  event.preventDefault();
  event.stopPropagation();
}, true);
for (const [id, action] of [["next", next], ["back", back]]) byId(id).addEventListener("click", () => { byId(id).blur(); action(); });
// The browser's own controls swallow keys while they have the focus.
for (const name of ["play", "pause", "seeked", "volumechange", "ratechange"]) player.addEventListener(name, () => player.blur());
player.addEventListener("timeupdate", countTime);
player.addEventListener("error", () => trouble("This recording cannot be played. Answer “cannot tell”, and tell your lead."));
setUpSpeakers(player);

addEventListener("DOMContentLoaded", async () => {
  const list = await request("GET", itemsUrl(""));
  items = list.items;
  history.replaceState(null, "", `/rate?as=${list.mark}`);
  byId("rater").textContent = `Rating as ${list.rater}`;
  showProgress();
  const first = items.findIndex((item) => !item.done);
  open(first < 0 ? items.length : first);
});
