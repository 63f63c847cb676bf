const call = JSON.parse(byId("data").textContent);
const view = { hasOwnPlayer: true };
byId("call").append(callDetail(call, view));
if (call.clips.length) {
  prepare(call.clips[0], view);
  setUpSpeakers(player);
  byId("solo").disabled = call.layout !== "split";
} else {
  byId("dock").hidden = true;
}

// Both ?t=12 and #t=12 point to a second of the call.
function goToLinkedSecond() {
  const linked = new URLSearchParams(location.hash.slice(1)).get("t") ?? new URLSearchParams(location.search).get("t");
  const seconds = Math.min(Number.parseFloat(linked), call.duration_s ?? Infinity);
  if (!(seconds >= 0)) return;
  if (call.clips.length) player.currentTime = seconds;
  view.show(seconds);
}
goToLinkedSecond();
addEventListener("hashchange", goToLinkedSecond);

// #turn=3 points to the third turn.
function goToLinkedTurn() {
  const turn = Number(new URLSearchParams(location.hash.slice(1)).get("turn"));
  if (Number.isInteger(turn) && turn >= 1 && turn <= document.querySelectorAll(".turn").length) view.showTurn(turn - 1);
}
goToLinkedTurn();
addEventListener("hashchange", goToLinkedTurn);

byId("copy-link").addEventListener("click", async () => {
  const link = `${location.origin}${location.pathname}?t=${Math.floor(player.currentTime)}`;
  const box = Object.assign(byId("moment-link"), { value: link, hidden: true });
  try {
    await navigator.clipboard.writeText(link);
    byId("copied").textContent = `Copied the link to ${clock(player.currentTime)}.`;
  } catch { // a page on plain HTTP has no clipboard
    box.hidden = false;
    box.select();
    byId("copied").textContent = "Copy the link from this box.";
  }
});
