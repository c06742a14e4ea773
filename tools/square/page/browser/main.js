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
    (selection) => {
      explorer = explorer || new Explorer();
      explorer.open(selection);
    },
  ],
  hasTimeline && ["timeline", "Timeline", showTimeline],
  hasSource && ["source", "Source", showSource],
  analysis.matrix &&
    analysis.matrix.pairs.length && ["messages", "Messages", (selection) => showMatrix(analysis.matrix, selection)],
].filter((view) => view);

let viewInSight = null;
const scrollByView = new Map();

// A view is drawn anew each time, but the reader finds a document unfolded and scrolled as it was left.
function showView() {
  const {view, selection} = readAddress();
  const [wanted, , draw] = views.find(([id]) => id === view) || views[0];
  const main = byId(wanted);
  const folds = () => [...document.querySelectorAll(`#${wanted}.document details`)];
  const wasOpen = folds().map((fold) => fold.open);
  const isNew = viewInSight !== wanted;
  viewInSight = wanted;
  readPalette();
  byId("tooltip").hidden = true;
  for (const [id] of views) {
    byId(id).hidden = id !== wanted;
    byId(`${id}-tab`).setAttribute("aria-current", id === wanted && "page");
  }
  // The window itself scrolls a document, so that its keys work wherever the focus is.
  document.body.classList.toggle("scrolls", main.matches(".document"));
  pointTabHere();
  draw(selection);
  folds().forEach((fold, i) => i < wasOpen.length && fold.toggleAttribute("open", wasOpen[i]));
  if (isNew && main.matches(".document")) scrollTo(0, scrollByView.get(wanted) || 0);
}

function openPage() {
  const run = isComparison ? data.digest.after : data.digest;
  const command = isComparison ? `${data.digest.before.command} → ${run.command}` : run.command;
  document.title = `${run.command} - Tarry`;
  fill(byId("command"), {title: command}, [command]);
  byId("size").textContent = isComparison || isScaling ? "" : sizeOf(run);
  show(
    byId("tabs"),
    views.map(([id, title]) => element("a", {id: `${id}-tab`, href: addressOf(id)}, title)),
  );
  addEventListener("hashchange", showView);
  addEventListener("scroll", () => scrollByView.set(viewInSight, scrollY));
  darkScheme.addEventListener("change", showView);
  watchPrinting(() => viewInSight === "explore" && explorer.paint());
  showView();
}

openPage();
