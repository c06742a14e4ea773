// The report's values: metric x call path x location. A stored value leaves out the callees and includes
// the child metrics. Entries of each tree come after their parent.

const data = JSON.parse(byId("data").textContent);

const storedNumbers = (() => {
  const text = atob(byId("values").textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new DataView(bytes.buffer);
})();

function forest(parents) {
  const children = parents.map(() => []);
  const roots = [];
  parents.forEach((parent, id) => (parent < 0 ? roots : children[parent]).push(id));
  return {parents, children, roots};
}

const metricForest = forest(data.metrics.map((metric) => metric.parent));
const pathForest = forest(data.paths.map(([parent]) => parent));
const pathByCnode = new Map(data.paths.map(([, , cnode], path) => [cnode, path]));

// Nodes, then processes, then locations. A process with one location stands for it.
const firstProcess = data.nodes.length;
const firstLocation = firstProcess + data.processes.length;
const systemForest = forest([
  ...data.nodes.map(([parent]) => parent),
  ...data.processes.map(([node]) => node),
  ...data.locations.map(([process]) => firstProcess + process),
]);
data.processes.forEach((process, i) => {
  if (systemForest.children[firstProcess + i].length === 1) systemForest.children[firstProcess + i] = [];
});

function regionOf(path) {
  const [name, file, line, computes] = data.regions[data.paths[path][1]];
  return {name, file, line, computes};
}

function locationName(location) {
  const [process, name] = data.locations[location];
  return data.locations.length > data.processes.length
    ? `${data.processes[process][1]}, ${name}`
    : data.processes[process][1];
}

// Zero means "no value" to a minimum or maximum.
function combiner(metric) {
  const way = data.metrics[metric].combine;
  if (way === "sum") return (a, b) => a + b;
  return (a, b) => (a && b ? Math[way](a, b) : a + b);
}

function forEachCell(metric, visit) {
  const cells = data.metrics[metric].cells;
  for (let i = 0; i < cells.length; i += 2) visit(cells[i], 3 * cells[i + 1]);
}

// An open metric shows what its children leave over: itself less each of them.
function termsOf(metric, open) {
  const subtracts = open && data.metrics[metric].combine === "sum";
  return [[metric, 1], ...(subtracts ? metricForest.children[metric].map((child) => [child, -1]) : [])];
}

// Adds up signed terms, and takes a remainder within the precision of the terms for zero.
class Sums {
  constructor(length, metric, precision) {
    this.values = new Float64Array(length);
    this.sizes = new Float64Array(length);
    this.combine = combiner(metric);
    this.precision = precision;
  }

  add(index, value, size = Math.abs(value)) {
    this.values[index] = this.combine(this.values[index], value);
    this.sizes[index] += size;
  }

  result() {
    return this.values.map((value, i) => (Math.abs(value) > this.precision * this.sizes[i] ? value : 0));
  }
}

function valuesByPath(metric, open) {
  const sums = new Sums(data.paths.length, metric, 1e-10);
  for (const [term, sign] of termsOf(metric, open))
    forEachCell(term, (path, row) => sums.add(path, sign * data.rows[row]));
  return sums.result();
}

const metricTotals = new Map();

function metricTotal(metric, open) {
  const key = open ? -1 - metric : metric;
  if (!metricTotals.has(key)) metricTotals.set(key, valuesByPath(metric, open).reduce(combiner(metric), 0));
  return metricTotals.get(key);
}

// `averaged` is the share of the result that a large report stores only as means over neighbouring locations.
// Each stored number is read once, and rows of one resolution are summed before they are spread out.
function valuesByLocation(metric, open, includesPath) {
  const count = data.locations.length;
  const precision = data.width === 4 ? 1e-7 : 1e-10;
  const read =
    data.width === 4 ? (at) => storedNumbers.getFloat32(at, true) : (at) => storedNumbers.getFloat64(at, true);
  const isSum = data.metrics[metric].combine === "sum";
  const factors = new Map();
  for (const [term, sign] of termsOf(metric, open)) {
    forEachCell(term, (path, row) => {
      if (includesPath(path)) factors.set(row, isSum ? (factors.get(row) || 0) + sign : 1);
    });
  }
  const byBin = new Map();
  let all = 0;
  let coarse = 0;
  for (const [row, factor] of factors) {
    const [total, start, bin] = data.rows.slice(row, row + 3);
    const length = bin ? Math.ceil(count / bin) : 1;
    if (!byBin.has(bin)) byBin.set(bin, new Sums(length, metric, precision));
    const binned = byBin.get(bin);
    for (let i = 0; i < length; i++) binned.add(i, factor * (bin ? read(start + i * data.width) : start));
    all += Math.abs(factor * total);
    coarse += bin > 1 ? Math.abs(factor * total) : 0;
  }
  const sums = new Sums(count, metric, precision);
  for (const [bin, {values, sizes}] of byBin) {
    for (let i = 0; i < count; i++) {
      const at = bin ? Math.floor(i / bin) : 0;
      sums.add(i, values[at], sizes[at]);
    }
  }
  return {values: sums.result(), averaged: all ? coarse / all : 0};
}

function withDescendants(own, parents, combine) {
  const inclusive = own.slice();
  for (let id = parents.length - 1; id >= 0; id--) {
    if (parents[id] >= 0) inclusive[parents[id]] = combine(inclusive[parents[id]], inclusive[id]);
  }
  return inclusive;
}

// Call paths are in depth-first order, so a subtree is a range of them.
function endOfSubtree(path) {
  while (pathForest.children[path].length) path = pathForest.children[path][pathForest.children[path].length - 1];
  return path + 1;
}
