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

async function request(method, path, body) {
  const options = { method, headers: { "content-type": "application/json" }, body: body && JSON.stringify(body) };
  const response = await fetch(path, options);
  const reply = await response.json().catch(() => ({}));
  if (response.ok) return reply;
  throw Object.assign(new Error(reply.error ?? `The server answered ${response.status}.`), { status: response.status });
}

function outcome(reply) {
  const secret = ({ name, link, secret: text }) => {
    const box = Object.assign(make("input", "link"), { value: link ?? text, readOnly: true, onfocus: () => box.select() });
    return make("label", "", `${name} `, box);
  };
  return [
    reply.lines.map((line) => make("p", "", line)),
    (reply.warnings ?? []).map((line) => make("p", "notice", line)),
    reply.links.map(secret),
    reply.next && make("p", "", Object.assign(make("a", "", "Done →"), { href: reply.next })),
  ].flat();
}

for (const form of document.querySelectorAll("[data-send]")) {
  const output = form.appendChild(make("div", "wide outcome"));
  output.setAttribute("role", "status");
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.dataset.ask && !confirm(form.dataset.ask)) return;
    const body = bodyOf(form, event.submitter);
    event.submitter.disabled = true;
    try {
      const reply = await request(...form.dataset.send.split(" "), body);
      if (reply.lines) output.replaceChildren(make("div", "", outcome(reply)));
      else if (form.dataset.then) location.assign(form.dataset.then);
      else location.reload();
    } catch (error) {
      output.replaceChildren(make("p", "notice failed", error.status ? error.message : "The server cannot be reached. Nothing was saved."));
    }
    event.submitter.disabled = false;
    output.scrollIntoView({ block: "nearest" });
  });
}

// A fieldset with data-when="name=value" counts only while that choice is made.
for (const part of document.querySelectorAll("[data-when]")) {
  const [name, value] = part.dataset.when.split("=");
  const update = () => { part.hidden = part.disabled = part.form.elements[name].value !== value; };
  part.form.elements[name].addEventListener("input", update);
  update();
}
