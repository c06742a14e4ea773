// Explore's search, through all three trees. The best match comes first: one that has a value, then one that is
// named in full, then the largest.

// A shell pattern as a regular expression, or null.
function wildcardPattern(text) {
  const translate = (token) =>
    token[0] === "*"
      ? ".*"
      : token === "?"
        ? "."
        : token.length > 1
          ? token.replace(/\\/g, "\\\\").replace("[!", "[^")
          : `\\${token}`;
  try {
    return new RegExp(`^${text.replace(/\*+|\[[^\]]+\]|[?.+^$(){}|\\[\]]/g, translate)}$`);
  } catch (error) {
    return null; // a range such as [z-a]
  }
}

// Grades an entry by its names: 2 if one is the text, 1 if one holds it or fits it as a pattern, else 0.
function nameGrader(text) {
  const wanted = text.trim().toLowerCase();
  const pattern = wildcardPattern(wanted);
  const grade = (name) => (name === wanted ? 2 : Number(name.includes(wanted) || (!!pattern && pattern.test(name))));
  return (...names) => (wanted ? Math.max(...names.map((name) => (name ? grade(name.toLowerCase()) : 0))) : 0);
}

class ExploreSearch {
  constructor(explorer) {
    Object.assign(this, {explorer, grade: nameGrader(""), origin: null, index: 0});
    byId("search").addEventListener("input", () => {
      this.grade = nameGrader(byId("search").value);
      if (!byId("search").value.trim()) this.forget();
      this.go(0);
    });
    byId("search").addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.go(this.index + (event.shiftKey ? -1 : 1));
    });
    addEventListener("keydown", (event) => {
      if (event.key !== "/" || event.target === byId("search") || byId("explore").hidden) return;
      event.preventDefault();
      byId("search").select();
      byId("search").focus();
    });
  }

  // The selection was changed otherwise, so the next search starts from there.
  forget() {
    this.origin = null;
  }

  marks(tree, id) {
    const {metrics, calls, flat} = this.explorer;
    if (tree === metrics) return this.grade(data.metrics[id].title, data.metrics[id].name);
    if (tree === calls) {
      const {name, file, line} = regionOf(this.explorer.pathOf(id));
      return this.grade(name, line > 0 && place(file, line), !flat && data.paths[id][3]);
    }
    const isRank = id >= firstProcess && id < firstLocation;
    return this.grade(systemName(id), isRank && `rank ${data.processes[id - firstProcess][2]}`);
  }

  // Each is {change, order}: what it changes in the selection, and the keys to sort by, largest first.
  matches() {
    const {explorer} = this;
    const {metrics, calls, system} = explorer;
    const matching = (tree, describe) =>
      tree.nodes.parents.flatMap((parent, id) => (this.marks(tree, id) ? describe(id, this.marks(tree, id)) : []));
    // A call that has none of the selected metric, such as MPI_Recv under Computation, is shown with its time.
    const time = Math.max(0, metricNamed("time"));
    const times = explorer.byRow(valuesByPath(time, false), combiner(time));
    const found = [
      ...matching(calls, (row, grade) => {
        const [size, spent] = sizesOf([explorer.inclusive[row], times[row]]);
        const metric = !size && spent ? {metric: data.metrics[time].name, open_metric: undefined} : {};
        return {
          change: {cnode: data.paths[explorer.pathOf(row)][2], open_call: undefined, ...metric},
          order: [size + spent > 0, grade, 2, size, spent],
        };
      }),
      ...matching(metrics, (id, grade) => {
        const size = Math.abs(metricTotal(id, false));
        const change = {metric: data.metrics[id].name, open_metric: undefined};
        return metrics.hides(id) ? [] : {change, order: [size > 0, grade, 1, data.metrics[id].unit === "sec", size]};
      }),
      ...matching(system, (id, grade) => ({
        change: placesOfRow(id),
        order: [true, grade, 0, Math.abs(explorer.bySystem[id]), 0],
      })),
    ];
    return found.sort((a, b) => a.order.reduce((sign, key, i) => sign || b.order[i] - key, 0));
  }

  // Each match is tried from where the search began, so that those of half a word leave no trace.
  go(index) {
    const {explorer} = this;
    const refines = this.origin !== null;
    const folds = () => explorer.trees.map((tree) => [...tree.open]);
    this.origin = this.origin || {selection: explorer.selection(), folds: folds()};
    explorer.trees.forEach((tree, i) => tree.plant(tree.nodes, this.origin.folds[i]));
    explorer.apply(this.origin.selection);
    const found = this.matches();
    this.index = found.length ? (index + found.length) % found.length : 0;
    byId("matches").textContent = byId("search").value ? `${found.length} found` : "";
    if (found.length) {
      const {change} = found[this.index];
      explorer.apply({...this.origin.selection, ...change}, {avoidsZero: "metric" in change && !("cnode" in change)});
    }
    remember("explore", explorer.selection(), {refines});
  }
}
