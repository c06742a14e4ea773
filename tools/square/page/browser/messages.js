// The matrix of messages.

function binName(first, bin) {
  const last = Math.min(first + bin, data.digest.ranks) - 1;
  return last > first ? `ranks ${first}-${last}` : `rank ${first}`;
}

const MATRIX_QUANTITIES = [
  ["Bytes", 3, "bytes"],
  ["Messages", 2, "occ"],
  ["Waiting", 4, "sec"],
];
const MATRIX_SIDE = 256;

function showMatrix({bin: storedBin, pairs}) {
  const ranks = pairs.reduce((most, [sender, receiver]) => Math.max(most, sender + 1, receiver + 1), data.digest.ranks);
  const bin = storedBin * Math.ceil(ranks / storedBin / MATRIX_SIDE);
  const side = Math.ceil(ranks / bin);
  const body = element("div", {});
  const choice = element(
    "select",
    {id: "quantity", "aria-label": "Quantity"},
    MATRIX_QUANTITIES.map(([title]) => element("option", {}, title)),
  );
  const draw = () => {
    const [, column, unit] = MATRIX_QUANTITIES[choice.selectedIndex];
    const values = new Float64Array(side * side);
    for (const pair of pairs) values[Math.floor(pair[0] / bin) * side + Math.floor(pair[1] / bin)] += pair[column];
    const height = Math.min(512, 96 * side);
    const labels = (word) =>
      side <= 8 ? Array.from({length: side}, (unused, i) => `${word} ${i}`) : [`${word} 0`, `${word} ${ranks - 1}`];
    show(
      body,
      element(
        "div",
        {style: `max-width: ${height + 60}px`},
        heatMap({
          columns: side,
          rows: side,
          values,
          height,
          across: labels("to"),
          down: labels("from"),
          format: (value) => amount(value, unit),
          describe: (cell) => `${binName(Math.floor(cell / side) * bin, bin)} to ${binName((cell % side) * bin, bin)}`,
        }),
      ),
      table(
        ["The largest pairs: sender", "Receiver", "Messages#", "Bytes#", "Waiting#"],
        [...pairs]
          .sort((a, b) => b[column] - a[column])
          .slice(0, 10)
          .map((pair) => [
            binName(pair[0], storedBin),
            binName(pair[1], storedBin),
            amount(pair[2]),
            amount(pair[3], "bytes"),
            seconds(pair[4]),
          ]),
      ),
    );
  };
  choice.addEventListener("change", draw);
  show(byId("messages"), card("Point-to-point messages", choice, body));
  draw();
}
