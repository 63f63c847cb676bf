// Once the customer is forgotten, the preview is no longer true, and the address need not name them.
if (byId("confirm")) {
  new MutationObserver(() => {
    if (!byId("confirm").querySelector(".outcome a")) return;
    byId("preview").hidden = byId("confirm").querySelector("button").hidden = true;
    history.replaceState(null, "", "/forget");
  }).observe(byId("confirm"), { childList: true, subtree: true });
}
