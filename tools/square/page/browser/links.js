// Links into Explore. Each lands on the number that the text beside it quotes, or a remark says how the two differ.

// Takes the selection that shows the quoted number, or else the nearest. `figure` is a key of figuresOf().
// Gives {href, remark}, or neither if the page has none of the selections.
function landingOn(quoted, figure, selections) {
  let best = null;
  for (const selection of selections) {
    const metric = metricNamed(selection.metric);
    if (metric < 0 || pathShowing(selection.cnode) < 0) continue;
    const {[figure]: shown, isExact} = figuresAt(selection);
    const [said, found] = [quoted, shown].map((value) => amount(value, data.metrics[metric].unit));
    const href = addressOf("explore", selection);
    if (said === found) return {href};
    if (best && Math.abs(shown - quoted) >= best.distance) continue;
    const isPart = isExact && !data.is_difference && quoted < shown;
    const text = isPart ? `${said} is part of the ${found} in Explore` : `Explore shows ${found}`;
    best = {href, remark: element("span", {class: "faint remark"}, ` (${text})`), distance: Math.abs(shown - quoted)};
  }
  return best || {};
}

// An entry of the digest as a selection: with its callees, and without.
function selectionsOf({cnode, ranks, threads}, metric) {
  const whole = {metric, cnode, rank: rangesText(ranks) || undefined, thread: rangesText(threads) || undefined};
  const path = pathShowing(cnode);
  return path >= 0 && pathForest.children[path].length ? [whole, {...whole, open_call: 1}] : [whole];
}

function linkTo({href}, text) {
  return href ? element("a", {href}, text) : text;
}

// Full paths by file name; null where two files share one.
const filesByName = new Map();
for (const file of new Set([...data.regions.map((region) => region[1]), ...data.site_files]))
  filesByName.set(place(file), filesByName.has(place(file)) ? null : file);

// Text in which each "solver.c:17" of a known file is a placeLink().
function withPlaceLinks(text) {
  return text.split(/([^\s(@]+:\d+)/).map((part, i) => {
    const [name, line] = part.split(":");
    const file = i % 2 && filesByName.get(name);
    return file && place(file, line) === part ? placeLink(file, Number(line)) : part;
  });
}

// An OpenMP construct has its place in its name.
function linkedName(landing, name) {
  const at = name.search(/ @\S+:\d+$/);
  return at > 0 ? [linkTo(landing, name.slice(0, at)), withPlaceLinks(name.slice(at))] : linkTo(landing, name);
}

// The end of an entry's call path, and its place. The last name leads to `target`, if there is one: a result of
// landingOn(), or the name of a metric to show on the entry's cnode.
function callpath(entry, target) {
  const isMetric = target && typeof target === "string";
  const landing = isMetric ? {href: addressOf("explore", {metric: target, cnode: entry.cnode})} : target || {};
  const names = entry.callpath || [];
  const callers = `${names.length > 5 ? "… › " : ""}${names
    .slice(-5, -1)
    .map((name) => `${briefName(name)} › `)
    .join("")}`;
  const last = names[names.length - 1] || "";
  const where = entry.file && [entry.line_of === "caller" && "caller at ", placeLink(entry.file, entry.line)];
  return [
    element("code", {title: names.join(" › ")}, faint(callers), linkedName(landing, last)),
    " ",
    !last.includes(" @") && faint(where),
  ];
}
