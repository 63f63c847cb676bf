const call = JSON.parse(byId("data").textContent);
const view = { hasOwnPlayer: true };
byId("call").append(callDetail(call, view));
if (call.clips.length) {
  prepare(call.clips[0], view);
  setUpSpeakers(player);
  byId("solo").disabled = call.layout !== "split";
} else {
  player.parentNode.hidden = true;
}
