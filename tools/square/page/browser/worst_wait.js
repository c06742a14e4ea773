// The worst instance of a wait: what the waiter and its partner did, and the message that was late.

const TIMELINE = {width: 900, left: 108, lane: 24, step: 50, letter: 6.4};

function timelineOf(symptom) {
  const wait = data.analysis.waits.find((each) => each.metric === symptom.metric && each.cnode === symptom.cnode);
  const worst = wait && wait.worst;
  if (!worst || !worst.timeline || !(worst.timeline.end > worst.timeline.begin)) return null;

  const {begin, end, lanes} = worst.timeline;
  const {width, left, lane: height, step, letter} = TIMELINE;
  const x = (time) => left + (width - left - 6) * Math.max(0, Math.min(1, (time - begin) / (end - begin)));
  const top = (lane) => (lanes.length - 1 - lane) * step; // the cause above, so that the message runs downwards
  const threaded = data.locations.length > data.processes.length;

  const drawSegment = (lane, [from, to, cnode]) => {
    const region = pathByCnode.has(cnode) ? regionOf(pathByCnode.get(cnode)) : {name: "?"};
    const room = Math.floor((x(to) - x(from) - 6) / letter);
    const name = region.name.length > room ? briefName(region.name) : region.name;
    const box = shape("rect", {
      x: x(from),
      y: top(lane),
      width: Math.max(0.5, x(to) - x(from)),
      height,
      class: region.computes ? "work" : "runtime",
    });
    return [
      offerTooltip(box, () => `${region.name}: ${seconds(to - from)}`),
      room >= 5 &&
        shape("text", {x: x(from) + 4, y: top(lane) + 16}, name.length > room ? `${name.slice(0, room - 1)}…` : name),
    ];
  };

  const bottom = top(0) + height;
  const arrow = lanes.length > 1 &&
    worst.cause_time !== undefined && [
      shape("line", {
        class: "message",
        x1: x(worst.cause_time),
        y1: top(1) + height,
        x2: x(worst.leave),
        y2: top(0) - 5,
      }),
      shape("polygon", {
        points: `${x(worst.leave) - 3},${top(0) - 7} ${x(worst.leave) + 3},${top(0) - 7} ${x(worst.leave)},${top(0) - 1}`,
      }),
    ];
  return shape(
    "svg",
    {
      class: "timeline",
      viewBox: `0 0 ${width} ${bottom + 22}`,
      role: "img",
      "aria-label": "Timeline of the longest wait",
    },
    lanes.map((lane, i) => [
      shape("text", {x: 0, y: top(i) + 16}, `rank ${lane.rank}${threaded ? `, thread ${lane.thread}` : ""}`),
      lane.segments.map((segment) => drawSegment(i, segment)),
    ]),
    shape("rect", {
      class: "waiting",
      x: x(worst.enter),
      y: bottom + 1,
      width: Math.max(1, x(worst.enter + worst.seconds) - x(worst.enter)),
      height: 4,
    }),
    arrow,
    shape("text", {class: "axis", x: left, y: bottom + 19}, `from ${begin.toFixed(4)} s`),
    shape(
      "text",
      {class: "axis", x: (left + width) / 2, y: bottom + 19, "text-anchor": "middle"},
      `the longest single wait, underlined: ${seconds(worst.seconds)}`,
    ),
    shape("text", {class: "axis", x: width - 6, y: bottom + 19, "text-anchor": "end"}, `+${seconds(end - begin)}`),
  );
}
