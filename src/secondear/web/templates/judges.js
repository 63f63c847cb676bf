// A button with data-preview shows what its form would do. A paid job can be started only after that.
for (const button of document.querySelectorAll("[data-preview]")) {
  const form = button.form;
  const output = form.querySelector("[data-previewed]");
  const start = form.querySelector("[data-start]");
  let edits = 0;
  form.addEventListener("input", (event) => {
    if (!start || start.contains(event.target)) return;
    edits += 1;
    start.hidden = start.disabled = true;
    output.replaceChildren();
  });
  button.addEventListener("click", async () => {
    if (!form.reportValidity()) return;
    const editsBefore = edits;
    button.disabled = true;
    output.replaceChildren(make("p", "", "Working…"));
    try {
      const reply = await request("POST", button.dataset.preview, bodyOf(form));
      if (edits !== editsBefore) return;
      const link = (call) => Object.assign(make("a", "", call.id), { href: `/conversations/${encodeURIComponent(call.key)}` });
      output.replaceChildren(
        ...reply.lines.map((line) => make("p", "", line)),
        ...reply.calls.map((call) => make("p", "", [link(call), ` ${call.reason}`])),
      );
      if (start) {
        start.hidden = start.disabled = false;
        form.elements.max_cost_usd.value = reply.cap_usd;
      }
    } catch (error) {
      output.replaceChildren(failureNotice(error));
    } finally {
      button.disabled = false;
    }
  });
}
