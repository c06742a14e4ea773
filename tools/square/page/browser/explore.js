// The three linked trees. Each shows how the entry selected on its left divides up. A folded entry includes
// its children, and an open one shows what they leave over.

function metricNamed(name) {
  return data.metrics.findIndex((metric) => metric.name === name);
}

function rootOfMetric(metric) {
  while (metricForest.parents[metric] >= 0) metric = metricForest.parents[metric];
  return metric;
}

class Explorer {
  constructor() {
    this.metrics = new Tree(
      byId("metric-tree"),
      (id, open) => this.describeMetric(id, open),
      () => this.updatePaths(),
    );
    this.calls = new Tree(
      byId("call-tree"),
      (id, open) => this.describeCall(id, open),
      () => this.updateSystem(),
    );
    this.system = new Tree(
      byId("system-tree"),
      (id, open) => this.describeSystem(id, open),
      () => this.system.paint(),
    );
    this.metrics.hides = (id) =>
      !byId("show-empty").checked && !data.metrics[id].cells.length && id !== this.metrics.selected;
    this.metrics.plant(metricForest, ["time", "execution"].map(metricNamed));
    this.metrics.selected = Math.max(0, metricNamed("comp"), metricNamed("time"));
    this.metrics.layOut();
    this.plantCalls();
    const few = (count) => data.processes.length <= 64 || count === 1;
    this.system.plant(
      systemForest,
      data.nodes.map((node, id) => id).filter((id) => systemForest.parents[id] < 0 || few(data.nodes.length - 1)),
    );

    show(
      byId("layout"),
      element("option", {}, "by rank"),
      data.topologies.map((grid) =>
        element(
          "option",
          {},
          `${grid.name || "topology"} (${grid.dimensions.map((dimension) => dimension.size).join(" × ")})`,
        ),
      ),
    );
    byId("layout").hidden = !data.topologies.length;
    byId("layout").addEventListener("change", () => this.updateSystem());
    byId("percent").addEventListener("change", () => this.updatePaths());
    byId("show-empty").addEventListener("change", () => this.metrics.reveal(this.metrics.selected));
    byId("flat").addEventListener("change", () => {
      this.plantCalls();
      this.updatePaths();
    });
    byId("search").addEventListener("input", () => this.search(0));
    byId("search").addEventListener("keydown", (event) => event.key === "Enter" && this.search(1));
  }

  // The call tree starts open down to where it first branches.
  plantCalls() {
    this.flat = byId("flat").checked;
    const open = [0];
    while (pathForest.children[open.length - 1].length === 1 && open.length < 20) open.push(open.length);
    this.calls.plant(this.flat ? forest(data.regions.map(() => -1)) : pathForest, this.flat ? [] : open);
    this.calls.selected = -1; // the largest entry in sight, once there are values
  }

  cell(value, whole, unit) {
    const level = whole ? value / Math.abs(whole) : 0;
    return {text: byId("percent").checked ? percent(level) : amount(value, unit), level};
  }

  describeMetric(id, open) {
    const {title, unit} = data.metrics[id];
    return {label: title, ...this.cell(metricTotal(id, open), metricTotal(rootOfMetric(id), false), unit)};
  }

  callName(id) {
    return this.flat ? data.regions[id][0] : regionOf(id).name;
  }

  matches(id) {
    const wanted = byId("search").value.toLowerCase();
    return wanted && this.callName(id).toLowerCase().includes(wanted);
  }

  describeCall(id, open) {
    const value = (open ? this.own : this.inclusive)[id];
    return {
      label: this.callName(id),
      note: !this.flat && data.paths[id][3],
      marked: this.matches(id),
      ...this.cell(value, this.total, this.unit),
    };
  }

  describeSystem(id, open) {
    const entry =
      id < firstProcess
        ? data.nodes[id]
        : id < firstLocation
          ? data.processes[id - firstProcess]
          : data.locations[id - firstLocation];
    // Colours compare like with like; a share of the total would be invisible among thousands of ranks.
    const share = this.bySystem[id] / this.peaks[(id >= firstProcess) + (id >= firstLocation)];
    return {
      label: entry[1],
      ...this.cell(open ? 0 : this.bySystem[id], this.pathTotal, this.unit),
      level: open ? 0 : share * Math.abs(share),
      ...(open ? {text: "–"} : {}),
    };
  }

  updatePaths() {
    const metric = this.metrics.selected;
    const combine = combiner(metric);
    this.unit = data.metrics[metric].unit;
    this.own = valuesByPath(metric, this.metrics.isOpen(metric));
    this.total = this.own.reduce(combine, 0);
    if (this.flat) {
      const sums = new Float64Array(data.regions.length);
      data.paths.forEach(([, region], path) => {
        sums[region] = combine(sums[region], this.own[path]);
      });
      this.inclusive = sums;
      this.calls.nodes.roots.sort((a, b) => Math.abs(sums[b]) - Math.abs(sums[a]) || a - b);
      this.calls.layOut();
    } else {
      this.inclusive = withDescendants(this.own, pathForest.parents, combine);
    }
    const size = (id) => Math.abs((this.calls.isOpen(id) ? this.own : this.inclusive)[id]);
    if (this.calls.selected < 0)
      this.calls.selected = this.calls.rows.map(([id]) => id).reduce((a, b) => (size(b) > size(a) ? b : a));
    this.metrics.paint();
    this.explainMetric(metric);
    this.updateSystem();
  }

  updateSystem() {
    const metric = this.metrics.selected;
    const id = this.calls.selected;
    const end = this.flat || this.calls.isOpen(id) ? id + 1 : endOfSubtree(id);
    const includes = this.flat ? (path) => data.paths[path][1] === id : (path) => path >= id && path < end;
    const spread = valuesByLocation(metric, this.metrics.isOpen(metric), includes);
    const own = new Float64Array(systemForest.parents.length);
    own.set(spread.values, firstLocation);
    this.bySystem = withDescendants(own, systemForest.parents, combiner(metric));
    this.peaks = [[0, firstProcess], [firstProcess, firstLocation], [firstLocation]].map((range) =>
      Math.max(...extremes(this.bySystem.subarray(...range)).map(Math.abs)),
    );
    this.pathTotal = spread.values.reduce(combiner(metric), 0);
    this.calls.paint();
    this.system.paint();
    this.explainCall(id);
    showSpread(
      spread,
      (value) => amount(value, this.unit),
      (location) => {
        const process = firstProcess + data.locations[location][0];
        this.system.reveal(systemForest.children[process].length ? firstLocation + location : process);
      },
    );
  }

  explainMetric(id) {
    const {name, title, description} = data.metrics[id];
    const pattern = (data.analysis.patterns || []).find((each) => each.metric === name);
    show(
      byId("metric-help"),
      element("h2", {}, title, " ", faint(element("code", {}, name))),
      element("p", {}, description || (pattern && pattern.meaning)),
      pattern && pattern.advice && element("p", {}, faint("Advice: "), pattern.advice),
      this.metrics.isOpen(id) &&
        element("p", {class: "faint"}, "It is open, so the trees show only what its children leave over."),
    );
  }

  explainCall(id) {
    const [name, file, line] = data.regions[this.flat ? id : data.paths[id][1]];
    const chain = [];
    for (let path = id; !this.flat && path >= 0 && chain.length < 30; path = pathForest.parents[path])
      chain.unshift(regionOf(path).name);
    const site = !this.flat && data.paths[id][3];
    show(
      byId("path-help"),
      element("h2", {}, name),
      line > 0 && element("p", {}, faint("Defined at "), element("code", {}, `${file}:${line}`)),
      site && element("p", {}, faint("Called at "), element("code", {}, site)),
      element(
        "p",
        {class: "faint"},
        this.flat ? "Its own share, on all call paths." : element("code", {}, chain.join(" › ")),
      ),
      data.folded_paths > 0 &&
        element(
          "p",
          {class: "faint"},
          `The ${data.folded_paths} lightest call paths are counted in their callers here; square --tree --all has them all.`,
        ),
    );
  }

  // Goes to the first match from the selected entry on, or from `skipped` entries after it.
  search(skipped) {
    const order = this.flat ? this.calls.nodes.roots : data.paths.map((path, id) => id);
    const start = order.indexOf(this.calls.selected) + skipped;
    const found = [...order.slice(start), ...order.slice(0, start)].filter((id) => this.matches(id));
    byId("matches").textContent = byId("search").value ? `${found.length} found` : "";
    if (found.length) this.calls.reveal(found[0]);
    else this.calls.paint();
  }

  goTo(metricName, cnode) {
    byId("flat").checked = false;
    this.plantCalls();
    this.metrics.selected = Math.max(0, metricNamed(metricName));
    this.metrics.reveal(this.metrics.selected);
    this.calls.reveal(pathByCnode.get(cnode) || 0);
  }
}
