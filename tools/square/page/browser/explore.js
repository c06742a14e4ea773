// The three linked trees. Each shows how the entry selected on its left divides up. A folded entry includes
// its children, and an open one shows what they leave over. The address holds the selection and the switches.

const EXPLORE_SWITCHES = ["flat", "percent", "empty"];

function sizesOf(values) {
  return values.map(Math.abs);
}

class Explorer {
  constructor() {
    const tree = (name, describe, changed) =>
      new Tree(byId(`${name}-tree`), describe.bind(this), changed.bind(this), (refines) => this.record(refines));
    this.metrics = tree("metric", this.describeMetric, this.followMetric);
    this.calls = tree("call", this.describeCall, this.followCall);
    this.system = tree("system", this.describeSystem, this.followSystem);
    this.trees = [this.metrics, this.calls, this.system];
    this.search = new ExploreSearch(this);

    const cellCounts = data.metrics.map((metric) => metric.cells.length);
    const cells = withDescendants(cellCounts, metricForest.parents, (a, b) => a + b);
    this.metrics.hides = (id) => !byId("empty").checked && !cells[id];
    this.calls.hides = (id) => !byId("empty").checked && !this.sizes[id];
    this.metrics.plant(metricForest, ["time", "execution"].map(metricNamed));
    const opensHosts = data.processes.length <= 64 || data.nodes.length === 2;
    this.system.plant(
      systemForest,
      data.nodes.map((node, id) => id).filter((id) => systemForest.parents[id] < 0 || opensHosts),
    );

    addEventListener("load", () => this.takeFocus()); // going to the address's fragment has cleared it
    offerLayouts();
    byId("percent").disabled = data.is_difference && !isComparison;
    for (const name of [...EXPLORE_SWITCHES, "layout"])
      byId(name).addEventListener("change", () => {
        this.apply(this.selection(), {avoidsZero: name === "flat"});
        this.record(false);
      });
  }

  selection() {
    const flag = (isSet) => (isSet ? "1" : undefined);
    return {
      metric: data.metrics[this.metrics.selected].name,
      cnode: data.paths[this.pathOf(this.calls.selected)][2],
      ...this.places,
      open_metric: flag(this.metrics.isOpen(this.metrics.selected)),
      open_call: flag(this.calls.isOpen(this.calls.selected)),
      ...Object.fromEntries(EXPLORE_SWITCHES.map((name) => [name, flag(byId(name).checked)])),
      layout: byId("layout").selectedIndex || undefined,
    };
  }

  record(refines) {
    this.search.forget();
    remember("explore", this.selection(), {refines});
  }

  // On coming from another address.
  open(selection) {
    this.search.forget();
    this.apply(selection);
    this.takeFocus();
  }

  takeFocus() {
    if (!byId("explore").contains(document.activeElement)) byId("call-tree").focus({preventScroll: true});
  }

  // What the selection lacks, or names in vain, is as on first opening.
  apply(selection, {avoidsZero = false} = {}) {
    for (const name of EXPLORE_SWITCHES) byId(name).checked = selection[name] === "1" && !byId(name).disabled;
    byId("layout").selectedIndex = Math.max(0, indexBelow(selection.layout, byId("layout").length));
    const metric = [selection.metric, "comp", "time"].map(metricNamed).find((id) => id >= 0) || 0;
    this.metrics.reveal(metric, selection.open_metric === "1");
    this.wantedPath = pathShowing(selection.cnode);
    if (this.wantedPath < 0 || this.flat !== byId("flat").checked) this.plantCalls();
    this.divideMetric();
    if (this.wantedPath >= 0) this.calls.reveal(this.rowOf(this.wantedPath), selection.open_call === "1");
    if (this.wantedPath < 0 || (avoidsZero && !this.callValue(this.calls.selected))) this.selectLargestCall();
    this.selectPlaces(selection, false);
    this.update();
  }

  // The call tree starts open down to where it first branches.
  plantCalls() {
    this.flat = byId("flat").checked;
    const open = [0];
    while (pathForest.children[open.length - 1].length === 1 && open.length < 20) open.push(open.length);
    this.calls.plant(this.flat ? forest(data.regions.map(() => -1)) : pathForest, this.flat ? [] : open);
  }

  // The rows of the flat profile are regions. In an address, a region's heaviest call path stands for it.
  rowOf(path) {
    return this.flat ? data.paths[path][1] : path;
  }

  pathOf(row) {
    return this.flat ? this.heaviestPaths[row] : row;
  }

  // Values by call path as values by row of the call tree, with the callees if it has any.
  byRow(values, combine) {
    if (!this.flat) return withDescendants(values, pathForest.parents, combine);
    const sums = new Float64Array(data.regions.length);
    data.paths.forEach(([, region], path) => {
      sums[region] = combine(sums[region], values[path]);
    });
    return sums;
  }

  callValue(row) {
    return (this.calls.isOpen(row) ? this.own : this.inclusive)[row];
  }

  divideMetric() {
    const metric = (this.metric = this.metrics.selected);
    const combine = combiner(metric);
    this.isMetricOpen = this.metrics.isOpen(metric) && leavesOver(metric);
    this.unit = data.metrics[metric].unit;
    this.own = valuesByPath(metric, this.isMetricOpen);
    this.inclusive = this.byRow(this.own, combine);
    this.sizes = this.byRow(sizesOf(this.own), combine); // differences may cancel out
    this.size = sizesOf(this.own).reduce(combine, 0);
    this.callWhole = wholeFor(metric, this.own.reduce(combine, 0), this.metricName());
    if (this.flat) {
      this.heaviestPaths = [];
      data.paths.forEach(([, region], path) => {
        if (!(Math.abs(this.own[this.heaviestPaths[region]]) >= Math.abs(this.own[path])))
          this.heaviestPaths[region] = path;
      });
      this.calls.nodes.roots.sort((a, b) => Math.abs(this.inclusive[b]) - Math.abs(this.inclusive[a]) || a - b);
    }
    this.calls.layOut();
  }

  selectLargestCall() {
    const size = (row) => Math.abs(this.callValue(row));
    const largest = this.calls.rows.map(([row]) => row).reduce((a, b) => (size(b) > size(a) ? b : a));
    this.calls.reveal(largest, this.calls.isOpen(largest));
  }

  // Several rows of the system tree may be selected, but only by an address.
  selectPlaces({node, rank, thread}, keepsFold) {
    this.locations = locationsIn({node, rank, thread});
    const isAll = this.locations === everyLocation;
    this.places = {
      node: !isAll && indexBelow(node, data.nodes.length) >= 0 ? node : undefined,
      rank: !isAll && parseRanges(rank) ? rank : undefined,
      thread: !isAll && parseRanges(thread) ? thread : undefined,
    };
    const rowOf = (location) => {
      const process = firstProcess + data.locations[location][0];
      return this.places.thread !== undefined && systemForest.children[process].length
        ? firstLocation + location
        : process;
    };
    const isHost = this.places.rank === undefined && this.places.thread === undefined;
    this.systemRows = new Set(isHost ? [Number(this.places.node || 0)] : this.locations.map(rowOf));
    for (const row of this.systemRows) this.system.expose(row, this.system.isOpen(row) && (isHost || keepsFold));
    const [first] = this.systemRows;
    const current = this.systemRows.has(this.system.selected) ? this.system.selected : first;
    this.system.reveal(current, this.system.isOpen(current));
  }

  // A new metric keeps the call path that the user chose, if it has a value there.
  followMetric() {
    const before = [this.metric, this.isMetricOpen];
    this.divideMetric();
    if (this.metric !== before[0] || this.isMetricOpen !== before[1]) {
      const row = this.wantedPath < 0 ? this.calls.selected : this.rowOf(this.wantedPath);
      if (this.callValue(row)) this.calls.reveal(row, this.calls.isOpen(row));
      else this.selectLargestCall();
    }
    this.update();
  }

  followCall() {
    this.wantedPath = this.pathOf(this.calls.selected);
    this.update();
  }

  followSystem() {
    this.selectPlaces(placesOfRow(this.system.selected), true);
    this.paint();
  }

  metricName() {
    return `${data.metrics[this.metric].title}${this.isMetricOpen ? " less its children" : ""}`;
  }

  callName(row) {
    return regionOf(this.pathOf(row)).name;
  }

  describeMetric(id, open) {
    const {title, unit} = data.metrics[id];
    const [value, all] = [metricTotal(id, open), metricTotal(rootOfMetric(id), false)];
    return {
      label: title,
      text: shareText(value, wholeFor(id, all), unit),
      level: all ? value / Math.abs(all) : 0,
      marked: this.search.marks(this.metrics, id),
    };
  }

  describeCall(row) {
    return {
      label: this.callName(row),
      note: !this.flat && data.paths[row][3],
      text: shareText(this.callValue(row), this.callWhole, this.unit),
      level: this.size ? this.callValue(row) / this.size : 0,
      marked: this.search.marks(this.calls, row),
    };
  }

  describeSystem(id, open) {
    // Colours compare like with like; a share of the total would be invisible among thousands of ranks.
    const share = this.bySystem[id] / this.peaks[(id >= firstProcess) + (id >= firstLocation)];
    return {
      label: systemName(id),
      text: open ? "–" : shareText(this.bySystem[id], this.systemWhole, this.unit),
      level: open ? 0 : share * Math.abs(share),
      marked: this.search.marks(this.system, id),
      selected: this.systemRows.has(id),
    };
  }

  update() {
    const row = this.calls.selected;
    const combine = combiner(this.metric);
    const counts = pathsCounted(this.pathOf(row), {flat: this.flat, open: this.calls.isOpen(row)});
    this.spread = valuesByLocation(this.metric, this.isMetricOpen, counts);
    const own = new Float64Array(systemForest.parents.length);
    own.set(this.spread.values, firstLocation);
    this.bySystem = withDescendants(own, systemForest.parents, combine);
    this.peaks = [[0, firstProcess], [firstProcess, firstLocation], [firstLocation]].map((range) =>
      Math.max(...extremes(this.bySystem.subarray(...range)).map(Math.abs)),
    );
    this.systemWhole = wholeFor(this.metric, this.spread.values.reduce(combine, 0), briefName(this.callName(row)));
    showSpread(
      this.spread,
      (value) => amount(value, this.unit),
      (id) => addressOf("explore", {...this.selection(), ...placesOfRow(firstLocation + id)}),
    );
    this.paint();
  }

  paint() {
    for (const tree of this.trees) tree.paint();
    explainSelection(this);
  }
}
