// The card of a run that failed: how it ended, and where its ranks stood.

const LISTED_GROUPS = 200;

// run.json has only the names of a group's call path, without the root. The call site tells namesakes apart.
function pathsOfGroup({callpath: names = [], file, line}) {
  const named = (paths, name) => paths.filter((path) => regionOf(path).name === name);
  const callees = (paths) => paths.flatMap((path) => pathForest.children[path]);
  const tops = [...pathForest.roots, ...callees(pathForest.roots)];
  const paths = names.reduce((found, name, depth) => named(depth ? callees(found) : tops, name), []);
  const atSite = paths.filter((path) => data.paths[path][3] === place(file, line));
  return atSite.length ? atSite : paths;
}

function groupRow(group) {
  const selectionsIn = (metric) =>
    pathsOfGroup(group).flatMap((path) => selectionsOf({cnode: data.paths[path][2], ranks: group.ranks}, metric));
  const unfinished = data.metrics
    .filter(({name}) => name.endsWith("_unfinished"))
    .flatMap(({name}) => selectionsIn(name))
    .filter((selection) => figuresAt(selection).all);
  const landing = landingOn(group.seconds, "rank", unfinished.length ? unfinished : selectionsIn("time"));
  return [rankList(group.ranks), seconds(group.seconds), [callpath(group, landing), landing.remark], group.waits_for];
}

function standingCard({ending, standing: {verdicts = [], groups = []} = {}, waits, unfinished_seconds: waited}) {
  if (!ending || ending.kind === "normal") return null;
  const longest = waits.find((wait) => wait.metric.endsWith("_unfinished"));
  return card(
    element("span", {class: "bad"}, ending.text),
    null,
    verdicts.map((verdict) => element("p", {}, element("b", {}, withPlaceLinks(verdict)))),
    groups.length > 0 && table(["Who", "For#", "Where", "Waiting for"], groups.slice(0, LISTED_GROUPS).map(groupRow)),
    groups.length > LISTED_GROUPS &&
      element("p", {class: "faint"}, `square --all lists ${counted(groups.length - LISTED_GROUPS, "more group")}.`),
    waited > 0 && element("p", {}, `Waiting that never ended: ${seconds(waited)} in all`),
    longest && timelineOf(longest),
  );
}
