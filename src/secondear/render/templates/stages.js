// A stacked bar for each reply: the stages that its platform logged, against the gap before it.
const GAP_SOURCES = { audio: "heard", platform: "reported", turn_times: "by the log" };
const inSeconds = (seconds) => `${seconds.toFixed(2)} s`;
const stagesSum = (reply) => reply.stages.reduce((sum, [, seconds]) => sum + seconds, 0);

function stageBar(reply, longest) {
  const percent = (seconds) => `${(100 * seconds) / longest}%`;
  const parts = [...reply.stages, ...(reply.unexplained_s ? [["unexplained", reply.unexplained_s]] : [])];
  const bar = make("span", "stage-bar", parts.map(([stage, seconds, name]) => {
    const label = `${name ?? stage} ${inSeconds(seconds)}`;
    const part = make("i", `stage-${stage}`, seconds / longest > 0.05 && (name || seconds / longest > 0.18 ? label : seconds.toFixed(2)));
    part.title = label;
    part.style.width = percent(seconds);
    return part;
  }));
  bar.setAttribute("role", "img");
  bar.setAttribute("aria-label", [...bar.children].map((part) => part.title).join(", "));
  if (reply.gap_s !== null) {
    const end = make("u");
    end.style.left = percent(reply.gap_s);
    bar.append(end);
  }
  return bar;
}

function stageRow(call, view, reply, longest) {
  const tools = reply.stages.filter(([, , name]) => name).map(([, seconds, name]) => `${name} ${inSeconds(seconds)}`);
  const row = make(
    "button", "stage-row",
    make("span", "stage-turn", make("b", "", reply.turn === null ? "Turn not known" : `Turn ${reply.turn + 1} `), reply.text),
    stageBar(reply, longest),
    make(
      "span", "",
      reply.gap_s === null ? "gap not known" : `${inSeconds(reply.gap_s)} ${GAP_SOURCES[reply.gap_from]}`,
      reply.overlap_s > 0 && make("small", "", `stages exceed it by ${inSeconds(reply.overlap_s)}`),
      tools.length > 0 && make("small", "", tools.join(", ")),
    ),
  );
  const [start, end] = reply.heard_span_s ?? [reply.start_s, reply.start_s];
  row.addEventListener("click", () => {
    if (reply.in_transcript) view.showTurn(reply.turn);
    if (start !== null) play(call, view, start, end + TRAIL_S, LEAD_S);
  });
  return row;
}

function stageBars(call, view) {
  if (!call.stages?.length) return null;
  const isLoose = (reply) => reply.turn === null && reply.gap_s === null;
  const replies = call.stages.filter((reply) => !isLoose(reply));
  const longest = replies.reduce((most, reply) => Math.max(most, stagesSum(reply), reply.gap_s ?? 0), 0.001);
  const loose = new Map();
  for (const [stage, seconds] of call.stages.filter(isLoose).flatMap((reply) => reply.stages)) {
    loose.set(stage, [...(loose.get(stage) ?? []), inSeconds(seconds)]);
  }
  const key = ["endpointing", "recognition", "model", "tool", "synthesis", "unexplained"];
  return make(
    "div", "stages",
    make("h3", "", "Latency by stage"),
    replies.length > 0 && make(
      "p", "stage-key",
      key.map((stage) => make("span", "", make("i", `stage-${stage}`), stage)),
      make("span", "", "The black line ends the gap. Stages can overlap, so they may run past it."),
    ),
    make("div", "stage-rows", replies.map((reply) => stageRow(call, view, reply, longest))),
    [...loose].map(([stage, times]) => make("p", "stage-key", `The log ties these ${stage} times to no turn: ${times.join(", ")}.`)),
  );
}
