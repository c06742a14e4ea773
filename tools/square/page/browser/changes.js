// The first view of a comparison.

function changesCard(title, changes) {
  return (
    changes.length > 0 &&
    card(
      title,
      faint("time per thread"),
      table(
        ["", "A#", "B#", "Change#"],
        changes.slice(0, 30).map((change) => {
          const step = change.after_seconds - change.before_seconds;
          return [
            change.name,
            seconds(change.before_seconds),
            seconds(change.after_seconds),
            element("b", {class: step < 0 ? "good" : "bad"}, `${step > 0 ? "+" : ""}${seconds(step)}`),
          ];
        }),
      ),
    )
  );
}

function showChanges({verdict, before, after, kinds, regions}) {
  const row = (label, text) => [label, ...[before, after].map(text)];
  const whole = before.coverage.whole && after.coverage.whole;
  const factors = FACTORS.filter(([key]) => whole && [before, after].every((side) => key in (side.efficiency || {})));
  show(
    byId("findings"),
    element("p", {class: "verdict"}, verdict),
    element(
      "section",
      {class: "card"},
      table(
        ["", "A", "B"],
        [
          row("Report", (side) => element("code", {}, side.report)),
          row("Run", (side) => [element("code", {}, side.command), element("p", {}, sizeOf(side))]),
          ...factors.map(([key, title]) => row(title, (side) => percent(side.efficiency[key]))),
          ...(whole ? [] : [row("Covered", (side) => side.coverage.text || "All")]),
          row("Verdict", (side) => side.verdict),
          row("Trust", (side) => side.caveats.map(({text}) => element("p", {}, text))),
        ],
      ),
    ),
    changesCard("Kinds of time", kinds),
    changesCard(
      "Better",
      regions.filter((change) => change.after_seconds < change.before_seconds),
    ),
    changesCard(
      "Worse",
      regions.filter((change) => change.after_seconds > change.before_seconds),
    ),
    element("p", {class: "faint"}, "Under Explore, every value is B less A."),
  );
}
