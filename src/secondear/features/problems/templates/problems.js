const player = byId("player");
let playingButton = null;

for (const button of document.querySelectorAll("[data-sound]")) {
  button.addEventListener("click", () => {
    const wasPlaying = playingButton === button && !player.paused;
    player.pause();
    if (playingButton) playingButton.textContent = "Play";
    if (wasPlaying) return;
    playingButton = button;
    button.textContent = "Stop";
    load(player, button.dataset.sound);
    player.currentTime = Number(button.dataset.start);
    resume(player);
  });
}
player.addEventListener("ended", () => { playingButton.textContent = "Play"; });
