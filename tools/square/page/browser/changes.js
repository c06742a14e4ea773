// The first view of a comparison.

// The kinds of time that are no wait state, by their names in algebra/compare.c.
const METRICS_OF_KINDS = new Map([
  ["computation", ["comp"]],
  ["idle threads", ["omp_idle_threads"]],
  ["file I/O", ["io_time"]],
  ["measurement", ["overhead"]],
  ["MPI start and end", ["mpi_init_exit"]],
  ["MPI", ["mpi", "mpi_communication"]],
  ["thread runtime", ["omp_time", "pthread_time"]],
]);

function selectionsOfKind(name) {
  const waits = data.metrics.filter(({words}) => words === name).map((metric) => metric.name);
  const metrics = METRICS_OF_KINDS.get(name.replace(" apart from waiting", "")) || waits;
  const whole = metrics.map((metric) => ({metric, cnode: data.paths[0][2]}));
  return [...whole, ...whole.map((selection) => ({...selection, open_metric: 1}))];
}

// A comparison names a region, an MPI call in its caller, or the root.
function selectionsOfRegion(name) {
  const metric = metricNamed("execution") < 0 ? "time" : "execution";
  const nameOf = (path) => data.regions[data.paths[path][1]][0];
  const named = data.paths.findIndex((unused, path) => nameOf(path) === name);
  if (named >= 0) return [{metric, cnode: data.paths[named][2], flat: 1}];
  const paths = data.paths.filter(([parent], path) =>
    parent < 0 ? name === "(outside any recorded function)" : name === `${nameOf(path)} in ${nameOf(parent)}`,
  );
  const own = paths.map(([, , cnode]) => selectionsOf({cnode}, metric).pop());
  return [...own, ...own.slice(0, 1).map(({cnode}) => ({metric, cnode, flat: 1}))];
}

function changesCard(title, changes, selectionsFor) {
  const row = ({name, before_seconds: before, after_seconds: after}) => {
    const landing = landingOn(after - before, "thread", selectionsFor(name));
    return [
      [element("span", {class: "name"}, linkedName(landing, name)), landing.remark],
      seconds(before),
      seconds(after),
      element("b", {class: after < before ? "good" : "bad"}, `${after > before ? "+" : ""}${seconds(after - before)}`),
    ];
  };
  if (!changes.length) return null;
  return card(title, faint("time per thread"), table(["", "A#", "B#", "Change#"], changes.map(row)));
}

function showChanges({verdict, before, after, kinds, regions}) {
  const row = (label, text) => [label, ...[before, after].map(text)];
  const whole = before.coverage.whole && after.coverage.whole;
  const factors = FACTORS.filter(([key]) => whole && [before, after].every((side) => key in (side.efficiency || {})));
  show(
    byId("findings"),
    element("p", {class: "verdict"}, verdict),
    element(
      "section",
      {class: "card"},
      table(
        ["", "A", "B"],
        [
          row("Report", (side) => element("code", {}, side.report)),
          row("Run", (side) => [element("code", {}, side.command), element("p", {}, sizeOf(side))]),
          ...factors.map(([key, title]) => row(title, (side) => percent(side.efficiency[key]))),
          ...(whole ? [] : [row("Covered", (side) => side.coverage.text || "All")]),
          row("Verdict", (side) => side.verdict),
          row("Trust", (side) => side.caveats.map(({text}) => element("p", {}, text))),
        ],
      ),
    ),
    changesCard("Kinds of time", kinds, selectionsOfKind),
    changesCard(
      "Better",
      regions.filter((change) => change.after_seconds < change.before_seconds),
      selectionsOfRegion,
    ),
    changesCard(
      "Worse",
      regions.filter((change) => change.after_seconds > change.before_seconds),
      selectionsOfRegion,
    ),
    element("p", {class: "faint"}, "Under Explore, every value is B less A."),
  );
}
