// One conversation: its timeline, incidents, scores and transcript, and playing them.
const LEAD_S = 1.5;
const TRAIL_S = 1.5;
const TICK_STEPS_S = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600];
const TICK_PX = 64;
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
  Object.assign(playing, { start, end, from: Math.max(0, start - lead - clip[0]) });
  player.currentTime = playing.from;
  resume(player);
}

function follow() {
  const seconds = playing.clip[0] + player.currentTime;
  playing.view.show(seconds);
  if (seconds >= playing.end && !player.seeking) {
    playing.end = Infinity;
    player.pause();
  }
}

// Whoever seeks has left the incident, so its end no longer stops the sound.
player.addEventListener("seeking", () => {
  if (Math.abs(player.currentTime - playing.from) > 0.25) Object.assign(playing, { start: null, end: Infinity });
});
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

// Hides each label that would run into the one before it, or off the end.
function thinLabels(labels, rightEdge) {
  for (const label of labels) label.style.visibility = "";
  const boxes = labels.map((label) => [label, label.getBoundingClientRect()]).sort(([, a], [, b]) => a.left - b.left);
  let taken = -Infinity;
  for (const [label, box] of boxes) {
    if (box.left < taken || box.right > rightEdge) label.style.visibility = "hidden";
    else taken = box.right + 4;
  }
}

function zoomControl(call, scroller, lanes, playhead) {
  const zoom = make("select");
  for (let times = 1; times === 1 || call.duration_s / times >= 10; times *= 2) zoom.add(new Option(`${times}×`, times));
  zoom.addEventListener("input", () => {
    const middle = playhead.hidden ? scroller.scrollLeft + scroller.clientWidth / 2 : playhead.offsetLeft;
    const share = middle / lanes.clientWidth;
    lanes.style.width = `${100 * zoom.value}%`;
    scroller.scrollLeft = share * lanes.clientWidth - scroller.clientWidth / 2;
  });
  return zoom.length > 1 && make("label", "zoom", "Zoom ", zoom);
}

function timeline(call, view) {
  const place = (node, start, end) => {
    node.style.left = `${(100 * start) / call.duration_s}%`;
    if (end !== undefined) node.style.width = `${(100 * (end - start)) / call.duration_s}%`;
    return node;
  };
  const roles = call.speakers ? ["caller", "agent"] : ["mixed"];
  const ticks = make("div");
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
      const sound = make("span", "sound", make("em", "", name));
      sound.title = name;
      return place(sound, ...span);
    }),
    call.gaps.map(([start, end]) => place(make("span", "gap", make("em", "", `${(end - start).toFixed(1)} s`)), start, end)),
    call.incidents.filter(({ span }) => span).map((incident) => {
      const label = make("em", "", incident.name);
      const mark = playButton(call, view, `mark ${incident.severity}`, incident.span, true, label);
      mark.title = incident.text;
      mark.setAttribute("aria-label", incident.name);
      return place(mark, ...incident.span);
    }),
    ticks,
    !view.hasOwnPlayer && call.clips.map(([start, end]) => place(make("i", "audible"), start, end)),
    playhead,
  );
  lanes.addEventListener("click", (event) => {
    const box = lanes.getBoundingClientRect();
    play(call, view, ((event.clientX - box.left) / box.width) * call.duration_s);
  });
  const scroller = make("div", "scroller", lanes);
  scroller.tabIndex = 0;
  new ResizeObserver(() => {
    if (!lanes.clientWidth) return;
    const step = TICK_STEPS_S.find((s) => (s / call.duration_s) * lanes.clientWidth >= TICK_PX) ?? call.duration_s;
    const count = Math.ceil((call.duration_s * (1 - TICK_PX / 2 / lanes.clientWidth)) / step);
    ticks.replaceChildren(...Array.from({ length: count }, (_, i) => place(make("span", "tick", clock(i * step)), i * step)));
    for (const kind of [".mark", ".gap", ".sound"]) {
      thinLabels([...lanes.querySelectorAll(`${kind} em`)], lanes.getBoundingClientRect().right);
    }
  }).observe(lanes);
  let wasInView = true;
  view.movePlayhead = (seconds) => {
    const before = playhead.offsetLeft;
    place(playhead, seconds).hidden = false;
    const x = playhead.offsetLeft - scroller.scrollLeft;
    const isInView = x >= 0 && x <= scroller.clientWidth;
    // The view follows the sound, but not if the listener has scrolled elsewhere.
    const hasJumped = Math.abs(playhead.offsetLeft - before) > 20;
    if (!isInView && (hasJumped || (wasInView && x > 0 && x < scroller.clientWidth + 20))) scroller.scrollLeft += x - 40;
    wasInView = isInView;
  };
  if (call.clips.length && !view.hasOwnPlayer) {
    view.toggle = make("button", "play toggle", "▶ Play");
    view.toggle.addEventListener("click", () => {
      if (playing?.view !== view) return play(call, view, call.clips[0][0]);
      playing.end = Infinity;
      return player.paused ? player.play() : player.pause();
    });
  }
  return make("div", "timeline", make("div", "names", roles.map((role) => make("div", role, role))), scroller, zoomControl(call, scroller, lanes, playhead));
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

// Text in a button cannot be selected, so only the time is one. A plain click on the words plays them too.
function turnLine(call, view, [role, text, start, end], index) {
  const button = playButton(call, view, "time", [start, end], false, start === null ? index + 1 : clock(start));
  if (!button.disabled) button.setAttribute("aria-label", `Play from ${clock(start)}`);
  const line = make("div", `turn ${role ?? "mixed"}`, button, make("b", "", role), make("span", "", text));
  line.addEventListener("click", () => { if (getSelection().isCollapsed) button.click(); });
  return line;
}

function callDetail(call, view) {
  const turns = call.turns.map((turn, index) => turnLine(call, view, turn, index));
  for (const [index, [whose, text]] of Object.entries(call.second_versions)) {
    turns[index].children[2].append(make("small", "second", `${whose}: ${text}`));
  }
  for (const incident of call.incidents) turns[incident.turn]?.classList.add("faulty");
  const transcript = make("div", "transcript", turns);
  transcript.tabIndex = 0;
  view.showTurn = (shown) => {
    turns.forEach((turn, index) => turn.classList.toggle("now", index === shown));
    transcript.scrollTop = (turns[shown]?.offsetTop ?? 0) - 120;
  };
  view.show = (seconds) => {
    view.movePlayhead?.(seconds);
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
        make("div", "incidents", call.incidents.map((incident) => incidentButton(call, view, incident))),
        call.judges.flatMap((judge) => scores(call, view, judge)),
      ),
      make("div", "", make("h3", "", "Transcript"), turns.length ? transcript : make("small", "", "This call has no transcript.")),
    ),
    stageBars(call, view),
    make("p", "facts", Object.entries(call.facts).map(([name, value]) => `${name}: ${value}`).join(" · ")),
  );
}
