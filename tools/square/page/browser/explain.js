// The words around Explore's trees: the value that is selected, and what its metric and call path are.

// Text that may be cut, with all of it as a tooltip.
function clipped(text) {
  return element("span", {class: "clipped", title: text}, text);
}

function placesName({node, rank, thread}, locations) {
  const ranks = () => rankList(rangesHolding(locations.map((id) => data.processes[data.locations[id][0]][2])));
  if (thread !== undefined) {
    const threads = rankList(rangesHolding(locations.map((id) => data.locations[id][2]))).replace("rank", "thread");
    return data.processes.length > 1 ? `${threads} of ${ranks()}` : threads;
  }
  return rank !== undefined ? ranks() : node !== undefined && data.nodes[Number(node)][1];
}

function showReading(explorer) {
  const {metric, calls, places, locations, spread, unit} = explorer;
  const {all, rank, thread} = figuresOf(metric, spread.values, locations);
  const hasCallees = calls.childrenOf(calls.selected).length > 0;
  const callees = !hasCallees ? "" : calls.isOpen(calls.selected) ? " alone" : " and callees";
  const where = placesName(places, locations);
  const figure = (value, words) => [element("b", {}, amount(value, unit)), words];
  show(
    byId("reading"),
    clipped(`${explorer.metricName()} in ${briefName(explorer.callName(calls.selected))}${callees}`),
    element(
      "span",
      {},
      where ? `, ${where}: ` : ": ",
      figure(all),
      places.thread === undefined && rank !== all && [", ", figure(rank, " per rank")],
      thread !== all && (thread !== rank || places.thread !== undefined) && [", ", figure(thread, " per thread")],
    ),
  );
}

function explainMetric({metric, metrics, isMetricOpen}) {
  const {name, title, description} = data.metrics[metric];
  const pattern = (data.analysis.patterns || []).find((each) => each.metric === name);
  const openness = isMetricOpen
    ? "It is open, so the trees show only what its children leave over."
    : "Its children leave nothing over, so the trees show their sum.";
  show(
    byId("metric-help"),
    element("h2", {}, title, " ", faint(element("code", {}, name))),
    element("p", {}, description || (pattern && pattern.meaning)),
    pattern && pattern.advice && element("p", {}, faint("Advice: "), pattern.advice),
    metrics.isOpen(metric) && element("p", {class: "faint"}, openness),
  );
}

function explainCall(path, flat) {
  const {name, file, line} = regionOf(path);
  const [, , , site, siteFile, siteLine] = data.paths[path];
  const chain = [];
  for (let above = path; above >= 0; above = pathForest.parents[above]) chain.push(regionOf(above).name);
  const placed = (label, where, at) =>
    element("p", {}, faint(label), element("code", {}, where.replace(/[^/]*$/, ""), placeLink(where, at)));
  show(
    byId("path-help"),
    element("h2", {}, name),
    line > 0 && placed("Defined at ", file, line),
    !flat && site && placed("Called at ", data.site_files[siteFile], siteLine),
    element(
      "p",
      {class: "faint"},
      flat ? "Its own share, on all call paths." : element("code", {}, chain.reverse().join(" › ")),
    ),
    data.folded_paths > 0 &&
      element(
        "p",
        {class: "faint"},
        `The ${data.folded_paths} lightest call paths are counted in their callers here; square --tree --all has them all.`,
      ),
  );
}

function explainSelection(explorer) {
  const {unit} = explorer;
  const ofRoots = `% of its top-level metric${isComparison ? " in A" : ""}`;
  show(byId("metric-caption"), clipped(byId("percent").checked ? ofRoots : ""));
  show(byId("call-caption"), clipped(shareCaption(explorer.callWhole, unit)));
  show(byId("system-caption"), clipped(shareCaption(explorer.systemWhole, unit)));
  showReading(explorer);
  explainMetric(explorer);
  explainCall(explorer.pathOf(explorer.calls.selected), explorer.flat);
}
