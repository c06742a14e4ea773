// The matrix of messages. A pair is [sender, receiver, messages, bytes, waiting of both, waiting of the sender].

const MATRIX_SIDE = 256;
const LISTED_PAIRS = 10;

// A report of an earlier release lacks the last column, and so does not know who waits.
function matrixQuantities(pairs) {
  const sent = (sender, receiver) => `${sender} to ${receiver}`;
  const waits = (who) => `${who} wait${who.startsWith("ranks") ? "" : "s"}`;
  const waiting =
    pairs[0].length > 5
      ? [
          {
            key: "late_sender",
            title: "Receiver waits",
            of: (pair) => pair[4] - pair[5],
            describe: (sender, receiver) => `${waits(receiver)} for ${sender} to send`,
            meaning: "Late senders: the rank of a column waits for that of a row to send.",
          },
          {
            key: "late_receiver",
            title: "Sender waits",
            of: (pair) => pair[5],
            describe: (sender, receiver) => `${waits(sender)} for ${receiver} to receive`,
            meaning: "Late receivers: the rank of a row waits for that of a column to receive.",
          },
        ]
      : [
          {
            key: "waiting",
            title: "Either waits",
            of: (pair) => pair[4],
            describe: sent,
            meaning: "This report adds late senders and late receivers; square -F on its trace tells them apart.",
          },
        ];
  return [
    {key: "bytes", title: "Bytes", unit: "bytes", of: (pair) => pair[3], describe: sent},
    {key: "messages", title: "Messages", unit: "occ", of: (pair) => pair[2], describe: sent},
    ...waiting.map((quantity) => ({...quantity, unit: "sec"})),
  ];
}

function drawMatrix({bin: storedBin, pairs}, quantities, quantity) {
  const ranks = pairs.reduce((most, pair) => Math.max(most, pair[0] + 1, pair[1] + 1), data.processes.length);
  const bin = storedBin * Math.ceil(ranks / storedBin / MATRIX_SIDE);
  const side = Math.ceil(ranks / bin);
  const name = (first, count) => rankList([[first, Math.min(first + count, ranks) - 1]]);
  const values = new Float64Array(side * side);
  for (const pair of pairs) values[Math.floor(pair[0] / bin) * side + Math.floor(pair[1] / bin)] += quantity.of(pair);
  const height = Math.min(512, 96 * side);
  const labels = (word) =>
    side <= 8 ? Array.from({length: side}, (unused, i) => `${word} ${i}`) : [`${word} 0`, `${word} ${ranks - 1}`];
  const largest = pairs
    .filter(quantity.of)
    .sort((a, b) => quantity.of(b) - quantity.of(a))
    .slice(0, LISTED_PAIRS);
  return [
    element("p", {class: "faint"}, quantity.meaning, bin > 1 && ` A cell sums ${bin} senders and ${bin} receivers.`),
    element(
      "div",
      {class: "matrix"},
      element(
        "div",
        {style: `width: ${height + 60}px`},
        heatMap({
          columns: side,
          rows: side,
          values,
          height,
          across: labels("to"),
          down: labels("from"),
          format: (value) => amount(value, quantity.unit),
          describe: (cell) =>
            quantity.describe(name(Math.floor(cell / side) * bin, bin), name((cell % side) * bin, bin)),
        }),
      ),
      largest.length
        ? table(
            ["Sender", "Receiver", ...quantities.map(({title}) => `${title}#`)],
            largest.map((pair) => [
              name(pair[0], storedBin),
              name(pair[1], storedBin),
              ...quantities.map(({of, unit}) => amount(of(pair), unit)),
            ]),
          )
        : element("p", {}, "No pair of ranks has any."),
    ),
  ];
}

function showMatrix(matrix, selection) {
  const quantities = matrixQuantities(matrix.pairs);
  const body = element("div", {});
  const choice = element(
    "select",
    {id: "quantity", "aria-label": "Quantity", autocomplete: "off"},
    quantities.map(({key, title}) => element("option", key === selection.quantity ? {selected: ""} : {}, title)),
  );
  const draw = () => show(body, drawMatrix(matrix, quantities, quantities[choice.selectedIndex]));
  choice.addEventListener("change", () => {
    draw();
    remember("messages", {quantity: quantities[choice.selectedIndex].key});
  });
  show(byId("messages"), card("Point-to-point messages, and the largest pairs", choice, body));
  draw();
}
