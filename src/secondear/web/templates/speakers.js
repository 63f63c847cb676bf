// The speed, and either speaker alone. A file has the caller on the left and the agent on the right.
function setUpSpeakers(audio) {
  let context, gains;
  const apply = () => {
    const solo = byId("solo").value;
    if (!context && solo === "both") return;
    if (!context) {
      context = new AudioContext();
      const stereo = new GainNode(context, { channelCount: 2, channelCountMode: "explicit" });
      const splitter = context.createChannelSplitter(2);
      context.createMediaElementSource(audio).connect(stereo).connect(splitter);
      gains = { both: context.createGain(), caller: context.createGain(), agent: context.createGain() };
      stereo.connect(gains.both);
      splitter.connect(gains.caller, 0);
      splitter.connect(gains.agent, 1);
      for (const gain of Object.values(gains)) gain.connect(context.destination);
    }
    for (const [name, gain] of Object.entries(gains)) gain.gain.value = Number(name === solo);
    context.resume();
  };
  byId("solo").addEventListener("input", apply);
  byId("speed").addEventListener("input", () => { audio.playbackRate = audio.defaultPlaybackRate = byId("speed").value; });
}
