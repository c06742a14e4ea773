// Colours for values, and grids of them.

const darkScheme = matchMedia("(prefers-color-scheme: dark)");
let palette = null;

function readPalette() {
  const style = getComputedStyle(document.documentElement);
  const channels = (name) =>
    style
      .getPropertyValue(name)
      .match(/[0-9a-f]{2}/g)
      .map((pair) => parseInt(pair, 16));
  palette = {cold: channels("--cold"), hot: channels("--hot"), good: channels("--good")};
}

// From -1 to 1. Values are negative where a comparison found less.
function heatChannels(level) {
  const end = level < 0 ? palette.good : palette.hot;
  const share = Math.min(1, Math.abs(level) || 0);
  return palette.cold.map((cold, i) => Math.round(cold + share * (end[i] - cold)));
}

function heatColour(level) {
  return `rgb(${heatChannels(level).join(",")})`;
}

function extremes(values) {
  let low = Infinity;
  let high = -Infinity;
  for (const value of values) {
    if (value < low) low = value;
    if (value > high) high = value;
  }
  return [low, high];
}

// grid: {columns, rows, values (row by row; NaN for a gap), height, across, down (labels of the two ends),
//        format(value), describe(cell), and optionally limit (the hottest value) and choose(cell)}
function heatMap(grid) {
  const [low, high] = extremes(grid.values);
  const limit = grid.limit || Math.max(high, -low) || 1;
  const [cellWidth, cellHeight] = [grid.columns, grid.rows].map((count, axis) =>
    Math.max(1, Math.floor((axis ? grid.height : 600) / count)),
  );
  const gap = Math.min(cellWidth, cellHeight) >= 10 && grid.columns < 100 ? 1 : 0;
  const canvas = element("canvas", {
    width: grid.columns * cellWidth,
    height: grid.rows * cellHeight,
    style: `height: ${grid.height}px`,
  });
  const context = canvas.getContext("2d");
  grid.values.forEach((value, cell) => {
    if (Number.isNaN(value)) return;
    context.fillStyle = heatColour(value / limit);
    context.fillRect(
      (cell % grid.columns) * cellWidth,
      Math.floor(cell / grid.columns) * cellHeight,
      cellWidth - 2 * gap,
      cellHeight - gap,
    );
  });

  const cellAt = (event) => {
    const step = (offset, length, count) => Math.max(0, Math.min(count - 1, Math.floor((offset / length) * count)));
    const cell =
      step(event.offsetY, canvas.clientHeight, grid.rows) * grid.columns +
      step(event.offsetX, canvas.clientWidth, grid.columns);
    return Number.isNaN(grid.values[cell]) ? -1 : cell;
  };
  offerTooltip(canvas, (event) =>
    cellAt(event) < 0 ? "" : `${grid.describe(cellAt(event))}: ${grid.format(grid.values[cellAt(event)])}`,
  );
  if (grid.choose) canvas.addEventListener("click", (event) => cellAt(event) < 0 || grid.choose(cellAt(event)));

  const ends = (labels, style) =>
    element(
      "div",
      {class: style},
      labels.map((label) => element("span", {}, label)),
    );
  const levels = low < 0 ? [-1, 0, 1] : [0, 1];
  return element(
    "div",
    {class: "map"},
    ends(grid.down, `ends down${grid.down.length === grid.rows ? " each" : ""}`),
    canvas,
    element("div", {}),
    ends(grid.across, `ends${grid.across.length === grid.columns ? " each" : ""}`),
    element(
      "div",
      {class: "scale"},
      grid.format(levels[0] * limit),
      element("div", {style: `background: linear-gradient(to right, ${levels.map(heatColour).join(",")})`}),
      grid.format(limit),
    ),
  );
}
