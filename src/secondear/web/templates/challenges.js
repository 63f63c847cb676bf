const { scenarios, axes } = JSON.parse(byId("data").textContent);
const fields = byId("studio").elements;
const turns = [];
let recorder = null;
let awaited = null; // the turn whose reply is on its way
let isSaving = false;

const chosen = () => scenarios[fields.scenario?.value];
const tell = (message, tone = "") => Object.assign(byId("status"), { textContent: message, className: tone && `notice ${tone}` });
const sendable = () => turns.map(({ role, text, audio }) => ({ role, text, audio }));

function draw() {
  byId("turns").replaceChildren(...turns.map((turn) => {
    const row = make("div", `take ${turn.role}`, make("b", "", turn.role === "caller" ? "You" : "Model"));
    if (turn.role === "agent") row.append(make("p", "", turn.text || "(It said nothing.)"));
    else row.append(
      turn.url ? Object.assign(make("audio"), { src: turn.url, controls: true, ariaLabel: "Your recording" }) : "",
      Object.assign(make("textarea"), { value: turn.text, placeholder: "What you said, for the judge", ariaLabel: "Your words", oninput: (event) => { turn.text = event.target.value; } }),
    );
    return row;
  }));
  const isUnanswered = turns.at(-1)?.role === "caller";
  const isBusy = Boolean(recorder) || isSaving;
  byId("undo").disabled = !turns.length || isBusy;
  byId("save").disabled = !turns.length || isBusy || Boolean(awaited);
  byId("send").disabled = isUnanswered || isBusy;
  byId("record").disabled = isUnanswered || isSaving;
  byId("record").textContent = recorder ? "Stop and send" : "Record a turn";
  byId("retry").hidden = !isUnanswered || Boolean(awaited) || isBusy;
}

const base64Of = (blob) => new Promise((resolve) => {
  Object.assign(new FileReader(), { onload: (event) => resolve(event.target.result.split(",").at(-1)) }).readAsDataURL(blob);
});

// The turn stays if this fails, so that no recording is lost. A reply to an undone turn is dropped.
async function askForReply() {
  const turn = turns.at(-1);
  awaited = turn;
  tell("Waiting for the model…");
  draw();
  try {
    const { agent, instructions, transcribe } = fields;
    const answer = await request("POST", "/api/challenges/reply", { agent: agent.value, instructions: instructions.value, transcribe: transcribe.checked, turns: sendable() });
    if (awaited !== turn) return;
    turn.text ||= answer.transcript;
    turns.push({ role: "agent", text: answer.reply });
    tell(`That turn cost ${answer.cost_usd === null ? "an unknown amount" : `$${answer.cost_usd.toFixed(4)}`}.`);
  } catch (error) {
    if (awaited !== turn) return;
    tell(`${error.message} Your turn is kept: send it again, or undo it.`, "failed");
  }
  awaited = null;
  draw();
}

byId("retry").onclick = askForReply;
byId("send").onclick = () => {
  const text = byId("typed").value.trim();
  if (!text) return tell("Type a turn first.", "failed");
  if (!fields.agent.reportValidity()) return undefined;
  turns.push({ role: "caller", text });
  byId("typed").value = "";
  return askForReply();
};

async function showDestination() {
  const { host } = await request("GET", `/api/challenges/destination?agent=${encodeURIComponent(fields.agent.value)}`);
  byId("destination").textContent = `Your words and recordings go to ${host}.`;
}

byId("record").onclick = async ({ target: button, detail: clicks }) => {
  if (clicks > 1) return;
  button.disabled = byId("send").disabled = true;
  if (recorder) return recorder.stop();
  try {
    await showDestination();
    if (!navigator.mediaDevices) throw new Error("A browser gives the microphone only to localhost, or over HTTPS.");
    // Background sounds and tone are part of the test, so nothing may clean them away.
    const stream = await navigator.mediaDevices.getUserMedia({ audio: { noiseSuppression: false, echoCancellation: false, autoGainControl: false } });
    const parts = [];
    recorder = Object.assign(new MediaRecorder(stream, { audioBitsPerSecond: 96000 }), {
      ondataavailable: (event) => parts.push(event.data),
      onstop: async () => {
        stream.getTracks().forEach((track) => track.stop());
        const sound = new Blob(parts, { type: parts[0]?.type });
        turns.push({ role: "caller", text: "", audio: await base64Of(sound), url: URL.createObjectURL(sound) });
        recorder = null;
        askForReply();
      },
    });
    recorder.start();
    tell("Recording…");
  } catch (error) {
    tell(error.message, "failed");
  }
  draw();
};

byId("undo").onclick = ({ detail: clicks }) => {
  if (clicks > 1) return;
  turns.splice(turns.findLastIndex((turn) => turn.role === "caller"));
  awaited = null;
  tell("");
  draw();
};

function showSet(name, count) {
  const link = Object.assign(make("a", "", name), { href: `/challenges/sets/${name}` });
  const size = make("small", "", `${count} ${count === 1 ? "challenge" : "challenges"} to read, edit and run`);
  const old = [...byId("sets").querySelectorAll(".entry > div")].find((row) => row.firstChild.textContent === name);
  byId("sets").querySelector(".empty")?.remove();
  if (old) old.replaceChildren(link, size); else byId("sets").append(make("div", "entry", make("div", "", link, size)));
}

// Only the button saves: Enter in a box would save a challenge that is half done.
byId("studio").onsubmit = (event) => event.preventDefault();
byId("save").onclick = async () => {
  const tags = [...fields.tag].filter((box) => box.checked).map((box) => box.value);
  const { set, axis, rubric, instructions } = fields;
  isSaving = true;
  draw();
  try {
    const { count } = await request("POST", "/api/challenges", { set: set.value, axis: axis.value, rubric: rubric.value.split("\n"), tags, scenario: chosen()?.scenario ?? "", instructions: instructions.value, turns: sendable() });
    turns.length = 0;
    tell(`Saved to "${set.value}".`, "right");
    showSet(set.value, count);
  } catch (error) {
    tell(error.message, "failed");
  }
  isSaving = false;
  draw();
};

function hint() {
  byId("hint").textContent = chosen() ? `${chosen().scenario} For example: ${chosen().lines.join(" / ")}` : axes[fields.axis.value];
}
fields.axis.onchange = hint;
fields.agent.onchange = () => showDestination().catch((error) => { byId("destination").textContent = error.message; });
fields.scenario?.addEventListener("change", () => {
  if (chosen()) [fields.axis.value, fields.rubric.value] = [chosen().axis, chosen().rubric.join("\n")];
  fields.instructions.value ||= chosen()?.instructions ?? "";
  hint();
});
addEventListener("beforeunload", (event) => turns.length && event.preventDefault());
hint();
