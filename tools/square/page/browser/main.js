// The views and the tabs between them. The address's fragment names the view in sight.

const isComparison = "before" in data.digest;
const isScaling = "runs" in data.digest;
const analysis = data.analysis;
let explorer = null;

function sizeOf({ranks, threads, most_threads: most, coverage: {run_seconds: length}}) {
  const teams = threads === ranks * most ? ` × ${counted(most, "thread")}` : `, ${counted(threads, "thread")}`;
  const size = ranks > 1 ? `${counted(ranks, "rank")}${threads > ranks ? teams : ""}` : counted(threads, "thread");
  return `${size} · ${seconds(length)}`;
}

const views = [
  isScaling
    ? ["findings", "Scaling", () => showScaling(data.digest)]
    : isComparison
      ? ["findings", "Changes", () => showChanges(data.digest)]
      : ["findings", "Findings", () => showFindings(data.digest)],
  [
    "explore",
    "Explore",
    () => {
      explorer = explorer || new Explorer();
      explorer.updatePaths();
    },
  ],
  hasTimeline && ["timeline", "Timeline", showTimeline],
  hasSource && ["source", "Source", showSource],
  analysis.matrix && analysis.matrix.pairs.length && ["messages", "Messages", () => showMatrix(analysis.matrix)],
].filter((view) => view);

function showView(wanted) {
  const current = views.find(([id]) => id === wanted) || views[0];
  readPalette();
  byId("tooltip").hidden = true;
  show(
    byId("tabs"),
    views.map(([id, title]) =>
      element("a", {href: `#${id}`, ...(id === current[0] ? {"aria-current": "page"} : {})}, title),
    ),
  );
  for (const [id] of views) byId(id).hidden = id !== current[0];
  current[2](readAddress().selection);
}

function exploreAt(metric, cnode) {
  showView("explore");
  explorer.goTo(metric, cnode);
}

function openPage() {
  const run = isComparison ? data.digest.after : data.digest;
  const follow = () => showView(readAddress().view);
  document.title = `${run.command} - Tarry`;
  byId("command").textContent = isComparison ? `${data.digest.before.command} → ${run.command}` : run.command;
  byId("size").textContent = isComparison || isScaling ? "" : sizeOf(run);
  addEventListener("hashchange", follow);
  darkScheme.addEventListener("change", follow);
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || byId("explore").hidden || event.target === byId("search")) return;
    event.preventDefault();
    byId("search").focus();
  });
  follow();
}

openPage();
