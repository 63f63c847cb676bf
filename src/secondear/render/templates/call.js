// One conversation: its timeline, incidents, scores and transcript, and playing them.
const LEAD_S = 1.5;
const TRAIL_S = 1.5;
const player = byId("player");
let playing = null;

const clipAt = (call, seconds) => call.clips.find(([start, end]) => start <= seconds && seconds < end);

function prepare(clip, view) {
  if (playing?.clip !== clip) load(player, clip[2]);
  playing = { clip, view, end: Infinity };
}

function play(call, view, start, end = Infinity, lead = 0) {
  const clip = clipAt(call, start);
  if (!clip) return;
  if (playing && !player.paused && playing.view === view && playing.start === start) return player.pause();
  prepare(clip, view);
  Object.assign(playing, { start, end });
  player.currentTime = Math.max(0, start - lead - clip[0]);
  resume(player);
}

function follow() {
  const seconds = playing.clip[0] + player.currentTime;
  playing.view.show(seconds);
  if (seconds >= playing.end) {
    playing.end = Infinity;
    player.pause();
  }
}

player.addEventListener("timeupdate", follow);
player.addEventListener("play", function eachFrame() {
  follow();
  if (!player.paused) requestAnimationFrame(eachFrame);
});
for (const event of ["play", "pause"]) {
  player.addEventListener(event, () => {
    for (const button of document.querySelectorAll(".toggle")) {
      button.textContent = !player.paused && button === playing.view.toggle ? "❚❚ Pause" : "▶ Play";
    }
  });
}

function playButton(call, view, className, [start, end], margin, ...children) {
  const button = make("button", className, ...children);
  button.disabled = start === null || !clipAt(call, start);
  button.addEventListener("click", (event) => {
    event.stopPropagation();
    play(call, view, start, margin ? end + TRAIL_S : Infinity, margin ? LEAD_S : 0);
  });
  return button;
}

function waveform(peaks) {
  const svg = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  const path = document.createElementNS(svg.namespaceURI, "path");
  svg.setAttribute("viewBox", `0 -105 ${peaks.length} 210`);
  svg.setAttribute("preserveAspectRatio", "none");
  path.setAttribute("d", peaks.map((peak, x) => `M${x} ${-peak}h1V${peak}h-1z`).join(""));
  svg.append(path);
  return svg;
}

// A mix has one waveform, of which each speaker's lane shows the parts that are theirs.
function laneWaveform(call, role) {
  if (call.outlines[role]) return waveform(call.outlines[role]);
  if (!call.outlines.mixed) return null;
  const corners = call.speech.filter(([who]) => who === role).flatMap(([, ...span]) => {
    const [left, right] = span.map((seconds) => `${(100 * seconds) / call.duration_s}%`);
    return [`${left} 0`, `${left} 100%`, `${right} 100%`, `${right} 0`];
  });
  const picture = waveform(call.outlines.mixed);
  picture.style.clipPath = `polygon(0 0, ${[...corners, "0 0"].join(", ")})`;
  return picture;
}

function timeline(call, view) {
  const place = (node, start, end) => {
    node.style.left = `${(100 * start) / call.duration_s}%`;
    if (end !== undefined) node.style.width = `${(100 * (end - start)) / call.duration_s}%`;
    return node;
  };
  const wide = ([start, end], share) => (end - start) / call.duration_s > share;
  const roles = call.speakers ? ["caller", "agent"] : ["mixed"];
  const step = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600].find((s) => call.duration_s / s <= 12);
  const ticks = Array.from({ length: Math.ceil((0.96 * call.duration_s) / step) }, (_, i) => i * step);
  const playhead = make("i", "playhead");
  playhead.hidden = true;
  const lanes = make(
    "div", "lanes",
    roles.map((role) => make(
      "div", `lane ${role}`,
      call.speech.filter(([who]) => (who ?? "mixed") === role).map(([, ...span]) => place(make("i"), ...span)),
      laneWaveform(call, role),
    )),
    call.sounds.map(([name, ...span]) => {
      const sound = make("span", "sound", wide(span, 0.06) && name);
      sound.title = name;
      return place(sound, ...span);
    }),
    call.gaps.filter((gap) => wide(gap, 0.022))
      .map(([start, end]) => place(make("span", "gap", `${(end - start).toFixed(1)} s`), start, end)),
    call.incidents.filter(({ span }) => span).map((incident) => {
      const label = (wide(incident.span, 0.06) || call.incidents.length === 1) && incident.name;
      const mark = playButton(call, view, `mark ${incident.severity}`, incident.span, true, label);
      mark.title = incident.text;
      mark.setAttribute("aria-label", incident.name);
      return place(mark, ...incident.span);
    }),
    ticks.map((seconds) => place(make("span", "tick", clock(seconds)), seconds)),
    !view.hasOwnPlayer && call.clips.map(([start, end]) => place(make("i", "audible"), start, end)),
    playhead,
  );
  lanes.addEventListener("click", (event) => {
    const box = lanes.getBoundingClientRect();
    play(call, view, ((event.clientX - box.left) / box.width) * call.duration_s);
  });
  view.movePlayhead = (seconds) => { place(playhead, seconds).hidden = false; };
  if (call.clips.length && !view.hasOwnPlayer) {
    view.toggle = make("button", "play toggle", "▶ Play");
    view.toggle.addEventListener("click", () => {
      if (playing?.view !== view) return play(call, view, call.clips[0][0]);
      playing.end = Infinity;
      return player.paused ? player.play() : player.pause();
    });
  }
  return make("div", "timeline", make("div", "names", roles.map((role) => make("div", role, role))), lanes);
}

function scores(call, view, judge) {
  return [
    make("h3", "", judge.name),
    ...judge.scores.map((score) => make(
      "p", "score",
      make("b", "", `${score.name}: ${score.answer} `),
      score.verdict && Object.assign(make("span", `badge ${score.verdict[1]}`, score.verdict[0]), { title: score.verdict[2] }),
      score.caution && make("span", "badge severe", score.caution),
      make(
        "small", "", score.reason,
        score.spans.map((span) => playButton(call, view, "play", span, true, `▶ ${clock(span[0])}`)),
        score.turns.map((turn) => Object.assign(make("button", "play", `turn ${turn + 1}`), { onclick: () => view.showTurn(turn) })),
      ),
    )),
  ];
}

function incidentButton(call, view, { name, severity, text, quotes, span, turn }) {
  const versions = quotes.map(([whose, quote]) => make("span", "", make("small", "", whose), quote || "(nothing)"));
  const words = make("span", "", make("b", "", `${name}. `), text, versions.length > 0 && make("span", "versions", versions));
  const plays = span && clipAt(call, span[0]);
  const button = plays
    ? playButton(call, view, `incident ${severity}`, span, true, make("span", "time", `▶ ${clock(span[0])}`), words)
    : make("button", `incident ${severity}`, make("span", "time", span ? clock(span[0]) : turn !== null && `turn ${turn + 1}`), words);
  button.disabled = !plays && turn === null;
  if (turn !== null) button.addEventListener("click", () => view.showTurn(turn));
  return button;
}

function callDetail(call, view) {
  const turns = call.turns.map(([role, text, start, end], index) => playButton(
    call, view, `turn ${role ?? "mixed"}`, [start, end], false,
    make("span", "time", start === null ? index + 1 : clock(start)), make("b", "", role), make("span", "", text),
  ));
  for (const [index, [whose, text]] of Object.entries(call.second_versions)) {
    turns[index].children[2].append(make("small", "second", `${whose}: ${text}`));
  }
  for (const incident of call.incidents) turns[incident.turn]?.classList.add("faulty");
  const transcript = make("div", "transcript", turns);
  view.showTurn = (shown) => {
    turns.forEach((turn, index) => turn.classList.toggle("now", index === shown));
    transcript.scrollTop = (turns[shown]?.offsetTop ?? 0) - 120;
  };
  view.show = (seconds) => {
    view.movePlayhead(seconds);
    call.turns.forEach(([, , start, end], index) => {
      const now = start !== null && start <= seconds && seconds < end;
      if (now && !turns[index].classList.contains("now")) transcript.scrollTop = turns[index].offsetTop - 120;
      turns[index].classList.toggle("now", now);
    });
  };
  return make(
    "div", "",
    call.told?.summary && make("p", "", call.told.summary),
    call.told?.outcome && make(
      "p", call.told.went_wrong ? "notice" : "",
      make("b", "", call.told.outcome),
      call.told.sentence && ` ${call.told.sentence}`,
      call.told.turn !== null && ` Turn ${call.told.turn + 1}${call.told.quote ? `: “${call.told.quote}”` : "."}`,
    ),
    [...call.warnings, call.silent_because].filter(Boolean).map((text) => make("p", "notice", text)),
    call.layout !== "text" && call.duration_s > 0 && timeline(call, view),
    make(
      "div", "columns",
      make(
        "div", "",
        make("h3", "", call.incidents.length ? `Incidents: click one to ${call.clips.length ? "hear" : "see"} it` : "No incidents", view.toggle),
        call.incidents.map((incident) => incidentButton(call, view, incident)),
        call.judges.flatMap((judge) => scores(call, view, judge)),
      ),
      make("div", "", make("h3", "", "Transcript"), turns.length ? transcript : make("small", "", "None. Add --transcribe to make one.")),
    ),
    stageBars(call, view),
    make("p", "facts", Object.entries(call.facts).map(([name, value]) => `${name}: ${value}`).join(" · ")),
  );
}
