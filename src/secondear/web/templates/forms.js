// A form with data-send="METHOD /path" goes as JSON. "a[]" is a list, an entry a line, and "a.b" is nested.
function bodyOf(form, submitter) {
  const body = {};
  for (const [name, value] of new FormData(form, submitter)) {
    const [outer, inner] = name.replace("[]", "").split(".");
    if (!value.trim()) continue;
    if (name.endsWith("[]")) (body[outer] ??= []).push(...value.split(/[\n;]/).map((part) => part.trim()).filter(Boolean));
    else if (inner) (body[outer] ??= {})[inner] = value;
    else body[outer] = value;
  }
  return body;
}

async function request(method, path, body, key) {
  // The server answers a POST whose key it has seen with its first answer.
  const headers = { "content-type": "application/json", ...(key && { "idempotency-key": key }) };
  const options = { method, headers, body: body && JSON.stringify(body) };
  const response = await fetch(path, options).catch(() => {
    throw Object.assign(new Error("The server cannot be reached."), { isUnreachable: true });
  });
  const reply = await response.json().catch(() => ({}));
  if (response.ok) return reply;
  throw Object.assign(new Error(reply.error ?? `The server answered ${response.status}.`), { status: response.status });
}

function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

function failureNotice(error) {
  return make("p", "notice failed", error.message, error.isUnreachable && " What you entered is still here, so try again.");
}

// Gives a form a place for its answers, which screen readers announce.
function addOutput(form) {
  const output = form.appendChild(make("div", "wide outcome"));
  output.setAttribute("role", "status");
  return output;
}

function outcome(reply) {
  const secret = ({ name, link, secret: text }) => {
    const box = Object.assign(make("input", "link"), { value: link ?? text, readOnly: true, onfocus: () => box.select() });
    return make("label", "", `${name} `, box);
  };
  return [
    reply.lines.map((line) => make("p", "", line)),
    (reply.warnings ?? []).map((line) => make("p", "notice", line)),
    (reply.links ?? []).map(secret),
    reply.next && make("p", "", Object.assign(make("a", "", "Done →"), { href: reply.next })),
  ].flat();
}

function sendAsJson(form) {
  const output = addOutput(form);
  let isBusy = false;
  let last = {};
  addEventListener("pageshow", (event) => {
    if (!event.persisted) return;
    isBusy = false;
    last = {};
  });
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isBusy) return;
    if (form.dataset.ask && !confirm(form.dataset.ask)) return;
    const body = bodyOf(form, event.submitter);
    const sent = form.dataset.send + JSON.stringify(body);
    if (sent !== last.sent) last = { sent, key: newKey() };
    isBusy = true;
    form.setAttribute("aria-busy", "true");
    let isLeaving = false;
    try {
      const reply = await request(...form.dataset.send.split(" "), body, last.key);
      isLeaving = !reply.lines;
      if (reply.lines) output.replaceChildren(make("div", "", outcome(reply)));
      else if (reply.go) location.assign(reply.go);
      else if (form.dataset.then) location.assign(form.dataset.then);
      else location.reload();
    } catch (error) {
      output.replaceChildren(failureNotice(error));
    }
    isBusy = isLeaving;
    form.removeAttribute("aria-busy");
    output.scrollIntoView({ block: "nearest" });
  });
}

// Enter on a box to tick would press the form's first button, and send an answer that is half made.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("form :is([type=checkbox], [type=radio])")) event.preventDefault();
});

const watchForms = () => document.querySelectorAll("[data-send]").forEach(sendAsJson);
watchForms();
document.addEventListener("refreshed", watchForms);

// A fieldset with data-when="name=value" counts only while that choice is made.
for (const part of document.querySelectorAll("[data-when]")) {
  const [name, value] = part.dataset.when.split("=");
  const update = () => { part.hidden = part.disabled = part.form.elements[name].value !== value; };
  part.form.elements[name].addEventListener("input", update);
  update();
}
