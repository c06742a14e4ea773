// What the timeline says: of the place under the pointer, of a chosen wait, and of the detail that the page lacks.

const CELLS_PER_WAIT = 4;

function callAt(cnode) {
  const site = pathByCnode.has(cnode) && data.paths[pathByCnode.get(cnode)][3];
  return `${regionAt(cnode).name}${site ? ` (${place(site)})` : ""}`;
}

// The steps in a gap of the trace are not counted, but estimated.
function stepNumber(number) {
  return `${(data.digest.steps || {}).is_estimated ? "~" : ""}${number}`;
}

// As exact as the window needs.
function momentText(time, {from, to}) {
  return time.toFixed(Math.max(0, Math.min(9, 4 - Math.floor(Math.log10(to - from)))));
}

// {lane, time, shares, cnode, span if it is one call, wait}, or undefined beside the rows.
function pointedAt(plot, x, y) {
  const lane = plot.laneAt(y);
  const pixel = Math.floor((x - plot.left) * plot.ratio);
  const sheet = lane && lane.strip.sheets[pixel];
  if (!sheet) return undefined;
  const {strip} = lane;
  const [from, to] = [pixel, pixel + 1].map((edge) => strip.from + edge / strip.scale);
  const point = {
    lane,
    time: from,
    shares: strip.sharesAt(pixel),
    cnode: strip.cnodes[pixel],
    isTraced: strip.traced[pixel] > 0,
  };
  const rows = sheet.rowsOf(lane.first, lane.end);
  const {count, edges} = rows[0];
  const span = firstWhere(count, (i) => edges[i + 1] > from);
  if (sheet.isExact && rows.length === 1 && edges[span + 1] >= to) point.span = edges[span + 1] - edges[span];

  // A coarse sheet keeps only the longest wait of a few cells.
  const reach = sheet.isExact ? 0 : CELLS_PER_WAIT * sheet.unit;
  const overlap = (wait) => Math.min(to, wait.end) - Math.max(from, wait.begin);
  const waits =
    point.shares[WAITING] > 0 ? rows.flatMap((row) => row.waits.filter((wait) => overlap(wait) > -reach)) : [];
  point.wait = waits.reduce((best, wait) => (overlap(wait) > overlap(best) ? wait : best), waits[0]);
  return point;
}

function waitTitle({metric}) {
  const pattern = (data.analysis.patterns || []).find((each) => each.metric === metric);
  return (pattern || data.metrics.find((each) => each.name === metric) || {title: metric}).title;
}

// In a hang, the converter has worked out for whom.
function awaited(wait) {
  if (wait.cause)
    return ` for ${rowName(wait.cause.location)}${wait.cause.cnode < 0 ? "" : `, until that is in ${callAt(wait.cause.cnode)}`}`;
  if (!wait.metric.endsWith("_unfinished")) return "; the trace does not say for whom";
  const [process, , thread] = data.locations[wait.location];
  const rank = data.processes[process][2];
  const group = ((data.digest.standing || {}).groups || []).find(({ranks}) =>
    (ranks || []).some(([first, last]) => first <= rank && rank <= last),
  );
  return `${group && group.waits_for && !thread ? ` for ${group.waits_for}` : ""}, until the run ends`;
}

function waitText(wait) {
  return `${waitTitle(wait)}: ${rowName(wait.location)} waits ${seconds(wait.end - wait.begin)} in ${callAt(wait.cnode)}${awaited(wait)}`;
}

// A report without a timeline has only the mean over the threads of a rank, or of several ranks.
function laneName({first, end}) {
  const {waiting_over_time: waiting} = data.timeline;
  if (!waiting) return rowName(first, end);
  const bin = (location) => Math.floor(data.processes[data.locations[location][0]][2] / waiting.bin);
  while (first > 0 && bin(first - 1) === bin(first)) first--;
  while (end < data.locations.length && bin(end) === bin(end - 1)) end++;
  return rowName(first, end);
}

function pointText(point, view) {
  const {lane, time, shares, cnode, span, wait} = point;
  const head = `${laneName(lane)} at ${momentText(time, view)} s`;
  if (!point.isTraced) return `${head}: not traced`;
  const hint = wait && wait.cause ? "\nClick to go to the cause." : "";
  if (span && wait) return `${waitText(wait)}${hint}`;
  if (span) return `${head}: ${cnode < 0 ? "idle" : callAt(cnode)}, ${seconds(span)}`;
  const mostly = cnode < 0 ? "" : `; mostly in ${callAt(cnode)}`;
  const amounts = sharesText(shares) || (data.timeline.sheets ? "idle" : "no waiting");
  return `${head}: ${amounts}${mostly}${wait ? `\n${waitText(wait)}${hint}` : ""}`;
}

function pathLink(cnode, metric) {
  const code = element("code", {}, callAt(cnode));
  return pathByCnode.has(cnode) ? element("a", {href: addressOf("explore", {metric, cnode})}, code) : code;
}

// What the cause did while it was waited for, as far as the page knows.
function causeWords(plot, wait) {
  const {location, time} = wait.cause;
  const strip = time > wait.begin && plot.sample(location, location + 1, wait.begin, time, 200);
  const sheet = strip && strip.sheets[100];
  if (!sheet || sheet.unit > time - wait.begin || sheet.bin > 1) return null;
  const pixels = new Map();
  strip.forEachRun((first, end, cnode) => pixels.set(cnode, (pixels.get(cnode) || 0) + end - first));
  const [cnode, count] = [...pixels].sort((a, b) => b[1] - a[1])[0] || [];
  const waited = strip.sheets.filter((each, x) => strip.sharesAt(x)[WAITING] > 0.5).length;
  return (
    count && [
      ` Meanwhile ${rowName(location)} spends ${percent(count / strip.width)} of the time in `,
      pathLink(cnode, "time"),
      waited > strip.width / 2 ? ", where it waits itself: click that wait to follow the chain." : ".",
    ]
  );
}

function shellWord(word) {
  const operand = word.startsWith("-") ? `./${word}` : word;
  return /^[\w./+@%:,-]+$/.test(operand) ? operand : `'${operand.replace(/'/g, "'\\''")}'`;
}

function detailNote(plot) {
  const {view} = plot;
  const experiment = shellWord(data.timeline.experiment || "EXPERIMENT");
  const command = (text) => element("code", {class: "command"}, `square ${text} ${experiment}`);
  if (!data.timeline.sheets)
    return ["This report holds only the share of waiting. If its trace is there, this adds the rest: ", command("-F")];
  const coarse = new Set();
  for (const {strip} of plot.lanes)
    strip.sheets.forEach((sheet, x) => sheet && !sheet.isExact && strip.traced[x] && coarse.add(sheet));
  const messages = plot.hidesMessages && `Zoom in to see the ${counted(plot.messages.length, "message")}. `;
  if (!coarse.size) return messages;
  const cell = Math.max(...[...coarse].map((sheet) => sheet.unit));
  const exact = `Sums over ${seconds(cell)}${plot.bin > 1 ? ` and ${plot.bin} rows` : ""}; single calls and messages only where the axis is marked. `;
  const [first, end] = drawnLocations();
  const [begin, until] = drawnTime();
  if ((view.to - view.from) * (view.bottom - view.top) > ((until - begin) * (end - first)) / 2)
    return [messages, exact];
  const [top, bottom] = [view.top, view.bottom - 1].map((location) => data.processes[data.locations[location][0]][2]);
  const ranks = bottom - top + 1 < data.processes.length ? ` --ranks ${top}-${bottom}` : "";
  const times = `--from ${momentText(view.from, view)} --to ${momentText(view.to, view)}`;
  return [messages, exact, "For a finer page of this window: ", command(`${times}${ranks} -o detail.html`)];
}

function timelineLegend(plot) {
  const {view, lanes} = plot;
  const has = (test) => lanes.some(({strip}) => test(strip));
  const activity = (name, k) =>
    has((strip) => strip.shares.some((share, i) => share > 0.01 && i % SHARES === k)) &&
    legendKey(`var(${ACTIVITY_COLOURS[k]})`, name);
  const pixels = new Map();
  for (const {strip} of view.byFunction ? lanes : [])
    strip.forEachRun((first, end, cnode) => {
      const {name} = regionAt(cnode);
      pixels.set(name, [cnode, (pixels.get(name) || [0, 0])[1] + end - first]);
    });
  const functions = [...pixels].sort((a, b) => b[1][1] - a[1][1]).slice(0, 7);
  const gaps = data.digest.coverage.scaled ? "not traced; the stretch before stands for it" : "not traced";
  return [
    functions.map(([name, [cnode]]) =>
      fill(legendKey(`rgb(${functionChannels(cnode).join(",")})`, briefName(name).slice(0, 32)), {title: name}, []),
    ),
    view.byFunction ? activity("waiting", WAITING) : ACTIVITY_NAMES.map(activity),
    view.layers.has("critical") &&
      plot.inSight.some((sheet) => sheet.contents.critical.length) &&
      legendKey("var(--critical)", "critical path"),
    has((strip) => strip.untraced.some((part, x) => part && !strip.traced[x])) &&
      legendKey("repeating-linear-gradient(135deg, var(--faint) 0 1px, transparent 1px 4px)", gaps),
  ];
}
