// A form with data-ask-first="/path" posts its fields as the query. The reply names a page to open, or has
// an estimate, which is shown above the form that spends the money.
for (const form of document.querySelectorAll("[data-ask-first]")) {
  const output = addOutput(form);
  const spending = form.dataset.reveal && byId(form.dataset.reveal);
  if (spending) form.addEventListener("input", () => { spending.hidden = true; });
  let isBusy = false;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isBusy) return;
    isBusy = true;
    output.replaceChildren(make("p", "", "Working…"));
    try {
      const fields = new URLSearchParams([...new FormData(form)].filter(([, value]) => value.trim()));
      const reply = await request("POST", `${form.dataset.askFirst}?${fields}`, {});
      output.replaceChildren(...(reply.lines ?? []).map((line) => make("p", "", line)));
      if (reply.go) location.assign(reply.go);
      else {
        spending.elements.judge.value = fields.get("judge");
        spending.hidden = false;
      }
    } catch (error) {
      output.replaceChildren(failureNotice(error));
    }
    isBusy = false;
  });
}
