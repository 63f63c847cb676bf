// A run is estimated first, and only a second click starts it. Any change asks for a new estimate.
const runForm = byId("run");
if (runForm) {
  const { max_cost: cap } = runForm.elements;
  const HEADROOM = 3; // each request reserves its largest possible cost
  let isBusy = false;
  let key = null; // one estimate starts one run
  const attempt = async (action, onReply) => {
    if (isBusy || !runForm.reportValidity()) return;
    isBusy = true;
    const asked = JSON.stringify(bodyOf(runForm));
    try {
      const reply = await request("POST", `${runForm.dataset.path}/${action}`, bodyOf(runForm), action === "runs" && key);
      if (action === "runs" || asked === JSON.stringify(bodyOf(runForm))) onReply(reply);
      if (action === "runs") return;
    } catch (error) {
      byId("estimate").replaceChildren(failureNotice(error));
    }
    isBusy = false;
  };
  runForm.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt("estimate", ({ lines, cost_usd: cost }) => {
      key = newKey();
      const isUnknown = cost === null;
      if (isUnknown) lines.push("A model's price is not known, so the cost cannot be capped.");
      byId("estimate").replaceChildren(...lines.map((line) => make("p", "", line)));
      cap.disabled = cap.parentNode.hidden = isUnknown;
      cap.value = Math.max(1, HEADROOM * cost).toFixed(2);
      byId("go").hidden = byId("go").disabled = false;
    });
  });
  runForm.addEventListener("input", ({ target }) => {
    if (target === cap) return;
    byId("go").hidden = byId("go").disabled = true;
    byId("estimate").replaceChildren();
  });
  byId("start").onclick = () => attempt("runs", ({ next }) => location.assign(next));
  addEventListener("pageshow", () => { isBusy = false; });
}
