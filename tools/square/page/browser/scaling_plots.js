// The plots of a scaling study. Series take their colours from scaling.css by number.

const SCALING_PLOT = {width: 490, height: 236, left: 52, right: 14, top: 10, bottom: 38};

// Round values that span the range.
function roundTicks(low, high) {
  const rough = (high - low || 1) / 5;
  const decade = 10 ** Math.floor(Math.log10(rough));
  const step = decade * [1, 2, 2.5, 5, 10].find((multiple) => multiple * decade >= rough);
  const first = Math.floor(low / step + 0.02);
  return Array.from({length: Math.max(1, Math.ceil(high / step - 0.02) - first) + 1}, (_, i) => (first + i) * step);
}

function doublingTicks(low, high) {
  const first = Math.floor(Math.log2(low) + 0.02);
  const count = Math.max(1, Math.ceil(Math.log2(high) - 0.02) - first);
  const stride = Math.ceil(count / 7);
  return Array.from({length: Math.ceil(count / stride) + 1}, (_, i) => 2 ** (first + i * stride));
}

// Axes are {low, high, ticks: [[value, label]], title, warp}. `draw` gets the functions from values to pixels.
function scalingPlot(across, up, draw, frame = SCALING_PLOT) {
  const {width, height, left, right, top, bottom} = frame;
  const scale =
    ({low, high, warp = (value) => value}, from, to) =>
    (value) =>
      from + ((warp(value) - warp(low)) / (warp(high) - warp(low))) * (to - from);
  const x = scale(across, left + 14, width - right - 14);
  const y = scale(up, height - bottom, top);
  let lastLabel = -Infinity;
  const hasRoom = ([value, label]) => {
    if (x(value) - 4 * label.length < lastLabel) return false;
    lastLabel = x(value) + 4 * label.length;
    return true;
  };
  const middle = {"text-anchor": "middle"};
  return shape(
    "svg",
    {
      class: "scaling-plot",
      viewBox: `0 0 ${width} ${height}`,
      role: "img",
      "aria-label": `${up.title} by ${across.title}`,
    },
    up.ticks.map(([value, label]) => [
      shape("line", {class: "grid", x1: left, x2: width - right, y1: y(value), y2: y(value)}),
      shape("text", {x: left - 6, y: y(value) + 4, "text-anchor": "end"}, label),
    ]),
    across.ticks
      .filter(hasRoom)
      .map(([value, label]) => shape("text", {x: x(value), y: height - bottom + 16, ...middle}, label)),
    shape("text", {x: (left + width - right) / 2, y: height - 4, ...middle}, across.title),
    draw(x, y),
  );
}

function plotLine(points, style) {
  return shape("polyline", {class: `line ${style}`, points: points.map((point) => point.join(",")).join(" ")});
}

// A band as high as the plot, so that the pointer need not hit a dot.
function plotBand(centre, text) {
  const {top, height, bottom} = SCALING_PLOT;
  return offerTooltip(
    shape("rect", {class: "band", x: centre - 14, width: 28, y: top, height: height - bottom - top}),
    () => text,
  );
}

function plotLegend(entries) {
  return element(
    "div",
    {class: "scaling-legend"},
    entries.map(([style, title, meaning = ""]) =>
      element("span", {title: meaning}, element("i", {class: style}), title),
    ),
  );
}

// Sizes of one total, such as 4 × 1 and 2 × 2, share their place.
function sizeAxis({runs, unit}, beyond = 0) {
  const totals = [...new Set([...runs.map((run) => run.threads), ...(beyond ? [beyond] : [])])];
  const title = unit === "rank" ? "ranks" : "threads in all";
  return {
    low: totals[0],
    high: Math.max(...totals),
    ticks: totals.map((total) => [total, `${total}`]),
    title,
    warp: Math.log,
  };
}

function plotBands({runs}, x, describe) {
  return [...new Set(runs.map((run) => run.threads))].map((total) =>
    plotBand(
      x(total),
      runs
        .filter((run) => run.threads === total)
        .map(describe)
        .join(". "),
    ),
  );
}

function speedUpPlot(scaling) {
  const {runs, model = {}} = scaling;
  const curve = model.curve || [];
  const base = runs[0].threads;
  const across = sizeAxis(scaling, model.pays_until > runs[runs.length - 1].threads ? model.pays_until : 0);
  const ranges = runs.flatMap((run) => [run.least_speedup, run.most_speedup]);
  const values = [across.high / base, ...ranges, ...curve.map(([, value]) => value)];
  const ticks = doublingTicks(Math.min(...values), Math.max(...values));
  const up = {
    low: ticks[0],
    high: ticks[ticks.length - 1],
    ticks: ticks.map((tick) => [tick, tick < 1 ? `1/${1 / tick}` : `${tick}`]),
    title: "speed-up",
    warp: Math.log,
  };
  const describe = (run) =>
    `${run.size}: ${fixed(run.speedup, 2)} of an ideal ${amount(run.ideal_speedup, "")}, in ${seconds(run.seconds)}` +
    (run.repeats > 1 ? ` (${run.repeats} runs, ${seconds(run.least_seconds)} to ${seconds(run.most_seconds)})` : "");
  const knee = (x, y) => {
    const at = x(model.pays_until);
    const isLeft = at < SCALING_PLOT.width / 2;
    const spot = {x: at + (isLeft ? 6 : -6), y: y(isLeft ? up.high : up.low) + (isLeft ? 14 : -6)};
    return [
      shape("line", {class: "line knee series-1", x1: at, x2: at, y1: y(up.low), y2: y(up.high)}),
      shape("text", {...spot, "text-anchor": isLeft ? "start" : "end"}, "stops paying (model)"),
    ];
  };
  return [
    scalingPlot(across, up, (x, y) => [
      plotLine(
        [across.low, across.high].map((total) => [x(total), y(total / base)]),
        "ideal dashed",
      ),
      curve.length > 0 &&
        plotLine(
          curve.map(([total, value]) => [x(total), y(value)]),
          "model series-1 dashed",
        ),
      model.pays_until && knee(x, y),
      plotLine(
        runs.map((run) => [x(run.threads), y(run.speedup)]),
        "series-0",
      ),
      runs.map((run) => [
        plotLine(
          [run.least_speedup, run.most_speedup].map((value) => [x(run.threads), y(value)]),
          "series-0",
        ),
        shape("circle", {class: "series-0", cx: x(run.threads), cy: y(run.speedup), r: 3.5}),
      ]),
      plotBands(scaling, x, describe),
    ]),
    plotLegend([
      ["series-0", runs.some((run) => run.repeats > 1) ? "measured, with the range of repeats" : "measured"],
      ["ideal dashed", "ideal"],
      ...(curve.length ? [["series-1 dashed", "model"]] : []),
    ]),
  ];
}

// `factors` are [key, title, meaning].
function efficiencyPlot(scaling, factors) {
  const {runs} = scaling;
  const having = (key) => runs.filter((run) => key in run.efficiency);
  const ticks = roundTicks(
    0,
    Math.max(1, ...factors.flatMap(([key]) => having(key).map((run) => run.efficiency[key]))),
  );
  const up = {
    low: 0,
    high: ticks[ticks.length - 1],
    ticks: ticks.map((tick) => [tick, percent(tick)]),
    title: "efficiency",
  };
  const describe = ({size, efficiency}) =>
    `${size}: ${factors
      .filter(([key]) => key in efficiency)
      .map(([key, title]) => `${title.toLowerCase()} ${percent(efficiency[key])}`)
      .join(", ")}`;
  return [
    scalingPlot(sizeAxis(scaling), up, (x, y) => [
      // Factors often coincide, so the product lies beneath them as a broad line.
      factors.map(([key], i) => {
        const points = having(key).map((run) => [x(run.threads), y(run.efficiency[key])]);
        return i
          ? [
              plotLine(points, `series-${i - 1}`),
              points.map(([cx, cy]) => shape("circle", {class: `series-${i - 1}`, cx, cy, r: 5.5 - i * 0.8})),
            ]
          : plotLine(points, "broad");
      }),
      plotBands(scaling, x, describe),
    ]),
    plotLegend(factors.map(([, title, meaning], i) => [i ? `series-${i - 1}` : "broad", title, meaning])),
  ];
}

// Each size's run as a column of 100 %: what ideal scaling would leave of it, and what each limit adds.
function limitsPlot({runs, unit}, parts) {
  const frame = {...SCALING_PLOT, width: 1010, height: 220};
  const columns = runs.map((run, r) => {
    const ends = [0, 0];
    return parts.map((part) => {
      const share = part.values[r] / run.seconds;
      const from = ends[+(share < 0)];
      ends[+(share < 0)] += share;
      return {
        part,
        run,
        share,
        value: part.values[r],
        low: Math.min(from, from + share),
        high: Math.max(from, from + share),
      };
    });
  });
  const blocks = columns.flat();
  const ticks = roundTicks(Math.min(...blocks.map(({low}) => low)), Math.max(...blocks.map(({high}) => high)));
  const up = {
    low: ticks[0],
    high: ticks[ticks.length - 1],
    ticks: ticks.map((tick) => [tick, percent(tick)]),
    title: "share of the run",
  };
  const size = ({ranks, threads}) => (unit === "rank" ? ranks : `${ranks} × ${amount(threads / ranks, "")}`);
  const label = (run) => `${size(run)} (${seconds(run.seconds)})`;
  const title = `${unit === "rank" ? "ranks" : "ranks × threads"} (run time)`;
  const across = {low: -0.5, high: runs.length - 0.5, ticks: runs.map((run, r) => [r, label(run)]), title};
  const draw = (x, y) => {
    const width = Math.min(110, 0.7 * (x(1) - x(0)));
    return columns.map((column, r) =>
      column.map(({part, run, share, value, low, high}) =>
        offerTooltip(
          shape("rect", {
            class: `block ${part.style}`,
            x: x(r) - width / 2,
            width,
            y: y(high),
            height: y(low) - y(high),
          }),
          () => `${run.size}: ${part.title} ${seconds(value)}, ${percent(share)} of the run`,
        ),
      ),
    );
  };
  return [
    scalingPlot(across, up, draw, frame),
    plotLegend(parts.map(({style, title: name}) => [`square ${style}`, name])),
  ];
}
