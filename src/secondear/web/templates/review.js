const player = byId("player");
const MARGIN_S = 1.5;
let sounding = null;

for (const button of document.querySelectorAll("[data-audio]")) {
  button.addEventListener("click", () => {
    if (sounding === button && !player.paused) return player.pause();
    sounding?.classList.remove("sounding");
    sounding = button;
    player.src = button.dataset.audio;
    player.currentTime = Math.max(0, button.dataset.start - MARGIN_S);
    return resume(player);
  });
}
player.addEventListener("timeupdate", () => { if (player.currentTime > Number(sounding.dataset.end) + MARGIN_S) player.pause(); });
for (const event of ["play", "pause"]) player.addEventListener(event, () => sounding.classList.toggle("sounding", !player.paused));
player.addEventListener("error", () => { sounding.textContent = "No audio"; });
