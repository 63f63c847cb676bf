const { scenarios, axes } = JSON.parse(byId("data").textContent);
const fields = byId("studio").elements;
const turns = [];
let recorder = null;

const chosen = () => scenarios[fields.scenario?.value];
const tell = (message, tone = "") => Object.assign(byId("status"), { textContent: message, className: tone && `notice ${tone}` });
const sendable = () => turns.map(({ role, text, audio }) => ({ role, text, audio }));

function draw() {
  byId("turns").replaceChildren(...turns.map((turn) => {
    const row = make("div", `take ${turn.role}`, make("b", "", turn.role === "caller" ? "You" : "Model"));
    if (turn.role === "agent") row.append(make("p", "", turn.text || "(It said nothing.)"));
    else row.append(
      Object.assign(make("audio"), { src: turn.url, controls: true }),
      Object.assign(make("textarea"), { value: turn.text, placeholder: "What you said, for the judge", ariaLabel: "Your words", oninput: (event) => { turn.text = event.target.value; } }),
    );
    return row;
  }));
  byId("undo").disabled = byId("save").disabled = !turns.length;
}

const base64Of = (blob) => new Promise((resolve) => {
  Object.assign(new FileReader(), { onload: (event) => resolve(event.target.result.split(",").at(-1)) }).readAsDataURL(blob);
});

async function send(sound) {
  const turn = { role: "caller", text: "", audio: await base64Of(sound), url: URL.createObjectURL(sound) };
  turns.push(turn);
  tell("Waiting for the model…");
  try {
    const { agent, instructions, transcribe } = fields;
    const answer = await request("POST", "/api/challenges/reply", { agent: agent.value, instructions: instructions.value, transcribe: transcribe.checked, turns: sendable() });
    turn.text = answer.transcript;
    turns.push({ role: "agent", text: answer.reply });
    tell(`That turn cost ${answer.cost_usd === null ? "an unknown amount" : `$${answer.cost_usd.toFixed(4)}`}.`);
  } catch (error) {
    turns.pop();
    tell(error.message, "failed");
  }
  draw();
}

async function showDestination() {
  const { host } = await request("GET", `/api/challenges/destination?agent=${encodeURIComponent(fields.agent.value)}`);
  byId("destination").textContent = `Your recordings go to ${host}.`;
}

byId("record").onclick = async ({ target: button }) => {
  if (recorder) return recorder.stop();
  button.disabled = true;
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
        Object.assign(button, { disabled: true, textContent: "Record a turn" });
        await send(new Blob(parts, { type: parts[0]?.type }));
        [recorder, button.disabled] = [null, false];
      },
    });
    recorder.start();
    button.textContent = "Stop and send";
    tell("Recording…");
  } catch (error) {
    tell(error.message, "failed");
  }
  button.disabled = false;
};

byId("undo").onclick = () => { turns.splice(-2); draw(); };

byId("studio").onsubmit = async (event) => {
  event.preventDefault();
  const tags = [...fields.tag].filter((box) => box.checked).map((box) => box.value);
  try {
    await request("POST", "/api/challenges", { set: fields.set.value, axis: fields.axis.value, rubric: fields.rubric.value.split("\n"), tags, scenario: chosen()?.scenario ?? "", turns: sendable() });
    turns.length = 0;
    draw();
    tell(`Saved to "${fields.set.value}".`, "right");
  } catch (error) {
    tell(error.message, "failed");
  }
};

function hint() {
  byId("hint").textContent = chosen() ? `${chosen().scenario} For example: ${chosen().lines.join(" / ")}` : axes[fields.axis.value];
}
fields.axis.onchange = hint;
fields.agent.onchange = () => showDestination().catch((error) => { byId("destination").textContent = error.message; });
fields.scenario?.addEventListener("change", () => {
  if (chosen()) [fields.axis.value, fields.rubric.value] = [chosen().axis, chosen().rubric.join("\n")];
  hint();
});
addEventListener("beforeunload", (event) => turns.length && event.preventDefault());
hint();
