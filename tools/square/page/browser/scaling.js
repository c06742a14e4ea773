// The first view of a scaling study.

const PLOTTED_LIMITS = 6;
const SCALING_FACTORS = [
  ["global", "Global", "The product of the other factors."],
  ["computation", "Computational scaling", "Falls when all threads together compute longer than in the smallest run."],
  ["load_balance", "Load balance", "Computation of the mean thread over that of the busiest."],
  ["communication", "Communication", "Share of the run in which the busiest thread computes."],
  ["serialisation", "Serialisation", "Falls when even the busiest has to wait for others."],
  ["transfer", "Transfer", "Falls with the time that moving data takes."],
];

// Communication is split where every run with several threads can tell its parts.
function scalingFactors({runs}) {
  const isSplit = runs.every((run) => run.threads === 1 || "transfer" in run.efficiency);
  const hidden = isSplit ? ["communication"] : ["serialisation", "transfer"];
  return SCALING_FACTORS.filter(([key]) => !hidden.includes(key));
}

function limitName({callpath: names}) {
  return names[names.length - 1];
}

// Only a call path of the run that is under Explore has a cnode.
function limitPath(limit, metric) {
  const {callpath: names, cnode} = limit;
  const callers = names.slice(-4, -1).map((name) => `${briefName(name)} › `);
  const name =
    cnode === undefined
      ? limitName(limit)
      : element("a", {href: addressOf("explore", {metric, cnode})}, limitName(limit));
  const where = limit.file && `${limit.line_of === "caller" ? "caller at " : ""}${place(limit.file, limit.line)}`;
  return [
    element("code", {title: names.join(" › ")}, faint(`${names.length > 4 ? "… › " : ""}${callers.join("")}`), name),
    " ",
    !limitName(limit).includes(" @") && faint(where),
  ];
}

function limitParts({runs, limits}) {
  const plotted = limits.slice(0, PLOTTED_LIMITS);
  const title = (limit) => {
    const isShared = plotted.some((other) => other !== limit && limitName(other) === limitName(limit));
    return limit.callpath
      .slice(isShared ? -2 : -1)
      .map(briefName)
      .join(" › ");
  };
  const rest = runs.map((run, r) => plotted.reduce((left, limit) => left - limit.lost_by_run[r], run.lost_seconds));
  return [
    {title: "ideal time", style: "kept", values: runs.map((run) => run.seconds - run.lost_seconds)},
    ...plotted.map((limit, i) => ({title: title(limit), style: `series-${i + 1}`, values: limit.lost_by_run})),
    {title: "all else", style: "rest", values: rest},
  ];
}

function limitsCard(scaling) {
  const {runs, limits, gains, noise, report} = scaling;
  const largest = runs[runs.length - 1];
  const metric = scaling.attribution === "critical_path" ? "critical_path" : "time";
  const figures = (lost) => [seconds(lost), percent(lost / largest.seconds)];
  const row = (limit, swatch, text) => {
    const [line] = limit.lines || [];
    const hottest =
      line &&
      ` ${place(line.file, line.line)} has ${percent(line.share)} of ${line.share_of === "time" ? "its time" : "the difference"}.`;
    return [
      [
        element("p", {}, swatch && element("i", {class: `square ${swatch}`}), limitPath(limit, metric)),
        element(
          "p",
          {},
          text,
          hottest,
          limit.symptom && [" The waiting is in ", limitPath(limit.symptom, "time"), "."],
        ),
        text === limit.text && limit.advice && element("p", {class: "faint"}, limit.advice),
      ],
      ...figures(limit.seconds).map((figure, i) =>
        element("p", {}, figure, !i && largest.repeats > 1 && faint(` ± ${seconds(limit.noise_seconds)}`)),
      ),
    ];
  };
  return element(
    "div",
    {id: "scaling-limits"},
    card(
      `Limits on ${largest.size}`,
      faint("time lost against ideal scaling"),
      table(
        ["Call path", "Lost#", "Of the run#"],
        [
          ...limits.map((limit, i) => row(limit, i < PLOTTED_LIMITS ? `series-${i + 1}` : "rest", limit.text)),
          ...gains.map((gain) => row(gain, "", gain.text)),
          ...noise.map((entry) => row(entry, "", "Within the noise of the repeats.")),
          ["All else", ...figures(scaling.other_seconds)],
          ["In all", ...figures(scaling.lost_seconds)].map((text) => element("b", {}, text)),
        ],
      ),
      element(
        "p",
        {class: "faint"},
        `A name opens ${report} under Explore, which gives the call path's whole time there, and not its loss.`,
      ),
    ),
  );
}

function runsCard({runs}, factors) {
  const hasRepeats = runs.some((run) => run.repeats > 1);
  const columns = [
    ["global", "Global"],
    ["parallel", "Parallel"],
    ...factors.slice(1),
    ...[
      ["instructions", "Instructions"],
      ["ipc", "IPC"],
    ].filter(([key]) => runs.some((run) => key in run.efficiency)),
  ];
  const range = (run) =>
    run.repeats > 1 && `${run.repeats}: ${seconds(run.least_seconds)} to ${seconds(run.most_seconds)}`;
  return element(
    "div",
    {id: "scaling-runs"},
    card(
      "Runs",
      faint("times leave out MPI_Init and MPI_Finalize"),
      table(
        ["Size", "Time#", ...(hasRepeats ? ["Repeats#"] : []), "Speed-up#", ...columns.map(([, title]) => `${title}#`)],
        runs.map((run) => [
          element("span", {title: run.reports.join(", ")}, run.size),
          seconds(run.seconds),
          ...(hasRepeats ? [range(run)] : []),
          fixed(run.speedup, 2),
          ...columns.map(([key]) => (key in run.efficiency ? `${fixed(100 * run.efficiency[key], 0)} %` : "-")),
        ]),
      ),
    ),
  );
}

function showScaling(scaling) {
  const {model, caveats, runs} = scaling;
  const factors = scalingFactors(scaling);
  const texts = (grave, style) =>
    caveats.filter((caveat) => caveat.grave === grave).map(({text}) => element("p", style, text));
  const title = scaling.scaling === "weak" ? "Scaled speed-up" : "Speed-up";
  show(
    byId("findings"),
    texts(true, {class: "bad"}),
    element("p", {class: "verdict"}, scaling.verdict),
    element(
      "div",
      {class: "scaling-pair"},
      element(
        "div",
        {id: "scaling-speedup"},
        card(
          title,
          faint(`against ${runs[0].size}`),
          speedUpPlot(scaling),
          model && element("p", {}, element("b", {}, "Model: "), model.text),
        ),
      ),
      element(
        "div",
        {id: "scaling-efficiency"},
        card("Efficiencies", faint("POP's"), efficiencyPlot(scaling, factors)),
      ),
    ),
    limitsCard(scaling),
    scaling.limits.length > 0 &&
      element(
        "div",
        {id: "scaling-sizes"},
        card("Limits by size", faint("share of each run"), limitsPlot(scaling, limitParts(scaling))),
      ),
    runsCard(scaling, factors),
    texts(false, {}).length > 0 && card("Trust", "", texts(false, {})),
  );
}
