// Ways to lay the locations out as a grid. Each gives {columns, rows, cells (a location, or -1), across, down}.

function layoutByRank() {
  const byRank = data.processes.map((process, i) => i).sort((a, b) => data.processes[a][2] - data.processes[b][2]);
  const threads = data.processes.map(() => []);
  data.locations.forEach(([process], location) => threads[process].push(location));
  const widest = threads.reduce((most, list) => Math.max(most, list.length), 1);
  const rank = (index) => `rank ${data.processes[byRank[index]][2]}`;
  const ends = byRank.length > 1 ? [rank(0), rank(byRank.length - 1)] : [rank(0)];
  if (byRank.length <= 64) {
    const cells = Array.from({length: widest * byRank.length}, (unused, cell) => {
      const location = threads[byRank[cell % byRank.length]][Math.floor(cell / byRank.length)];
      return location === undefined ? -1 : location;
    });
    return {
      columns: byRank.length,
      rows: widest,
      cells,
      across: ends,
      down: widest > 1 ? ["thread 0", `${widest - 1}`] : [],
    };
  }
  const cells = byRank.flatMap((process) => threads[process]);
  const columns = widest * 2 ** Math.max(0, Math.ceil(Math.log2(Math.sqrt(2 * cells.length) / widest)));
  return {columns, rows: Math.ceil(cells.length / columns), cells, across: [`${columns} to a row`], down: ends};
}

// The first dimension runs across and the second down; further ones make planes side by side.
function layoutByTopology({dimensions, places}) {
  const sizes = dimensions.map((dimension) => dimension.size);
  const planes = sizes.slice(2).reduce((product, size) => product * size, 1);
  const columns = planes * (sizes[0] + 1) - 1;
  const rows = sizes[1] || 1;
  if (columns * rows > 1e6) return layoutByRank();
  const cells = new Array(columns * rows).fill(-1);
  for (let at = 0; at < places.length; at += sizes.length + 1) {
    const [location, x, y = 0, ...rest] = places.slice(at, at + sizes.length + 1);
    const plane = rest.reduce((number, coordinate, i) => number * sizes[i + 2] + coordinate, 0);
    cells[y * columns + plane * (sizes[0] + 1) + x] = location;
  }
  const name = (d) => dimensions[d].name || `dimension ${d}`;
  const across = planes > 1 ? [`${name(0)} across, in ${planes} planes`] : [`${name(0)}: 0`, `${sizes[0] - 1}`];
  return {columns, rows, cells, across, down: sizes.length > 1 ? [`${name(1)}: 0`, `${rows - 1}`] : []};
}

function offerLayouts() {
  const title = ({name, dimensions}) => `${name || "topology"} (${dimensions.map(({size}) => size).join(" × ")})`;
  show(
    byId("layout"),
    ["by rank", ...data.topologies.map(title)].map((text) => element("option", {}, text)),
  );
  byId("layout").hidden = !data.topologies.length;
}

// `addressAt(location)` is the address that selects a location.
function showSpread({values, averaged}, format, addressAt) {
  const choice = byId("layout").selectedIndex;
  const layout = choice > 0 ? layoutByTopology(data.topologies[choice - 1]) : layoutByRank();
  const [low, high] = extremes(values);
  const busiest = values.indexOf(high);
  const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
  show(
    byId("spread"),
    `least ${format(low)}, mean ${format(mean)}, most ${format(high)}`,
    high > low && [" on ", element("a", {href: addressAt(busiest)}, locationName(busiest))],
    averaged > 0.01 && ` (${percent(averaged)} of this is averaged over neighbouring ranks; square --csv has it all)`,
  );
  show(
    byId("spread-map"),
    heatMap({
      ...layout,
      values: Float64Array.from({length: layout.columns * layout.rows}, (unused, cell) =>
        layout.cells[cell] >= 0 ? values[layout.cells[cell]] : NaN,
      ),
      height: Math.min(96, 32 * layout.rows),
      format,
      describe: (cell) => locationName(layout.cells[cell]),
      choose: (cell) => location.assign(addressAt(layout.cells[cell])),
    }),
  );
}
