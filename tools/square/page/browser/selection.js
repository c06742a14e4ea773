// What a selection in Explore stands for. It has the keys of the address (doc/page.md), and its values may be anything.

function metricNamed(name) {
  return data.metrics.findIndex((metric) => metric.name === name);
}

function rootOfMetric(metric) {
  while (metricForest.parents[metric] >= 0) metric = metricForest.parents[metric];
  return metric;
}

// -1 unless it is a whole number below the limit.
function indexBelow(text, limit) {
  return /^\d+$/.test(text) && Number(text) < limit ? Number(text) : -1;
}

// The call path that shows a cnode, which on a cut-down page may be a caller; or -1.
function pathShowing(text) {
  const cnode = indexBelow(text, data.paths.length + data.folded_paths);
  if (pathByCnode.has(cnode)) return pathByCnode.get(cnode);
  let path = -1;
  for (let i = 0; data.folding[i] <= cnode; i += 2) path = data.folding[i + 1];
  return path;
}

function pathsCounted(path, {flat, open}) {
  if (flat) return (other) => data.paths[other][1] === data.paths[path][1];
  const end = open ? path + 1 : endOfSubtree(path);
  return (other) => other >= path && other < end;
}

function rangesText(ranges) {
  return ranges && ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}

// "0-3,7" as sorted ranges, or null.
function parseRanges(text) {
  if (!/^\d+(-\d+)?(,\d+(-\d+)?)*$/.test(text)) return null;
  const ranges = String(text)
    .split(",")
    .map((range) => range.split("-").map(Number));
  return ranges.map(([first, last = first]) => [first, last]).sort((a, b) => a[0] - b[0]);
}

// The distinct numbers as sorted ranges.
function rangesHolding(numbers) {
  const ranges = [];
  for (const number of [...new Set(numbers)].sort((a, b) => a - b)) {
    const last = ranges[ranges.length - 1];
    if (last && last[1] === number - 1) last[1] = number;
    else ranges.push([number, number]);
  }
  return ranges;
}

// A test for the numbers in "0-3,7". Other text excludes nothing.
function amongRanges(text) {
  const ranges = parseRanges(text);
  if (!ranges) return () => true;
  for (let i = 1; i < ranges.length; i++) ranges[i][1] = Math.max(ranges[i][1], ranges[i - 1][1]);
  return (number) => {
    let [low, high] = [0, ranges.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (ranges[middle][0] <= number) low = middle + 1;
      else high = middle;
    }
    return low > 0 && number <= ranges[low - 1][1];
  };
}

const everyLocation = data.locations.map((unused, location) => location);

// All of them, unless the selection names some that exist.
function locationsIn({node, rank, thread}) {
  const host = indexBelow(node, data.nodes.length);
  if (host < 0 && !parseRanges(rank) && !parseRanges(thread)) return everyLocation;
  const [hasRank, hasThread] = [rank, thread].map(amongRanges);
  const isOnHost = (id) => id === host || (id >= 0 && isOnHost(systemForest.parents[id]));
  const chosen = everyLocation.filter((location) => {
    const [process, , number] = data.locations[location];
    return hasRank(data.processes[process][2]) && hasThread(number) && isOnHost(data.processes[process][0]);
  });
  return chosen.length ? chosen : everyLocation;
}

// How many ranks and CPU threads some locations are.
function headcount(locations) {
  const ranks = new Uint8Array(data.processes.length);
  const count = {rank: 0, thread: 0};
  for (const location of locations) {
    const [process, , , isThread] = data.locations[location];
    if (!isThread) continue;
    count.rank += 1 - ranks[process];
    count.thread++;
    ranks[process] = 1;
  }
  return count;
}

// Their value in `all`, and its mean per `rank` and per `thread`.
function figuresOf(metric, values, locations) {
  const combine = combiner(metric);
  const all = locations.reduce((sum, location) => combine(sum, values[location]), 0);
  const count = data.metrics[metric].combine === "sum" ? headcount(locations) : {};
  return {all, rank: all / (count.rank || 1), thread: all / (count.thread || 1)};
}

// An open metric of which its children leave nothing over would be a screen of zeros, so it counts as folded.
function leavesOver(metric) {
  return valuesByPath(metric, true).some((value) => value);
}

// The figures that Explore shows for a selection that has a metric and a call path.
function figuresAt(selection) {
  const metric = metricNamed(selection.metric);
  const counts = pathsCounted(pathShowing(selection.cnode), {flat: selection.flat, open: selection.open_call});
  const {values, averaged} = valuesByLocation(metric, selection.open_metric && leavesOver(metric), counts);
  const locations = locationsIn(selection);
  return {...figuresOf(metric, values, locations), isExact: !averaged || locations === everyLocation};
}

function systemName(id) {
  if (id < firstProcess) return data.nodes[id][1];
  return id < firstLocation ? data.processes[id - firstProcess][1] : data.locations[id - firstLocation][1];
}

// A row of the system tree as a selection. The only root stands for all.
function placesOfRow(id) {
  const all = {node: undefined, rank: undefined, thread: undefined};
  if (id < firstProcess) return systemForest.roots.length === 1 && id === 0 ? all : {...all, node: id};
  if (id < firstLocation) return {...all, rank: data.processes[id - firstProcess][2]};
  const [process, , thread] = data.locations[id - firstLocation];
  const hasThreads = systemForest.children[firstProcess + process].length > 0;
  return {...all, rank: data.processes[process][2], thread: hasThreads ? thread : undefined};
}
