// The first view: the digest that the listing also shows.

// A link into the trees where the entry has a call path of this report; `metric` says which values to show there.
function callpath(entry, metric) {
  const names = entry.callpath || [];
  const callers = `${names.length > 5 ? "… › " : ""}${names
    .slice(-5, -1)
    .map((name) => `${briefName(name)} › `)
    .join("")}`;
  const last = names[names.length - 1] || "";
  const target = metric ? element("a", {href: "#explore", click: () => exploreAt(metric, entry.cnode)}, last) : last;
  const where = entry.file && `${entry.line_of === "caller" ? "caller at " : ""}${place(entry.file, entry.line)}`;
  return [element("code", {}, faint(callers), target), " ", !last.includes(" @") && faint(where)];
}

function hotLines({lines = []}) {
  const share = (line) => `${percent(line.share)} of ${line.share_of === "time" ? "its time" : "the difference"}`;
  const code = (line) => element("code", {}, placeLink(line.file, line.line));
  return lines.map((line, i) => [i > 0 && ", ", code(line), " ", faint(share(line))]);
}

function standingCard({ending, standing = {}, waits, unfinished_seconds: waited}) {
  if (!ending || ending.kind === "normal") return null;
  const longest = waits.find((wait) => wait.metric.endsWith("_unfinished"));
  return card(
    element("span", {class: "bad"}, ending.text),
    null,
    (standing.verdicts || []).map((verdict) => element("p", {}, element("b", {}, verdict))),
    (standing.groups || []).length > 0 &&
      table(
        ["Who", "For#", "Where", "Waiting for"],
        standing.groups
          .slice(0, 200)
          .map((group) => [rankList(group.ranks), seconds(group.seconds), callpath(group), group.waits_for]),
      ),
    waited > 0 && element("p", {}, `Waiting that never ended: ${seconds(waited)} in all`),
    longest && timelineOf(longest),
  );
}

const FACTORS = [
  ["parallel", "Parallel efficiency", "Share of the time spent computing; the product of the other factors."],
  ["load_balance", "Load balance", "Computation of the mean thread over that of the busiest."],
  ["serialisation", "Serialisation", "Falls when even the busiest has to wait for others."],
  ["transfer", "Transfer", "Falls with the time that moving data takes."],
  ["communication", "Communication", "Share of the run in which the busiest thread computes."],
];

function gauge(title, value, explanation) {
  return element(
    "div",
    {class: "gauge"},
    title,
    element("b", {}, `${fixed(100 * value, 0)} %`),
    element(
      "div",
      {class: "meter"},
      element("div", {class: value < 0.8 ? "low" : "", style: `width: ${100 * value}%`}),
    ),
    element("p", {class: "faint"}, explanation),
  );
}

function efficiencyCard({efficiency, efficiency_seconds: covered, threads, ranks}) {
  if (!efficiency || threads < 2) return null;
  const split = "transfer" in efficiency && ranks > 1;
  const left = split ? ["communication"] : ["serialisation", "transfer"];
  const {mpi, openmp} = efficiency;
  return element(
    "section",
    {class: "card"},
    element(
      "div",
      {class: "gauges"},
      FACTORS.filter(([key]) => !left.includes(key)).map(([key, title, text]) => gauge(title, efficiency[key], text)),
    ),
    mpi &&
      openmp &&
      element(
        "p",
        {},
        `Parallel efficiency is MPI ${percent(mpi.parallel)} (load balance ${percent(mpi.load_balance)}) × `,
        `threads ${percent(openmp.parallel)} (load balance ${percent(openmp.load_balance)}).`,
      ),
    covered !== undefined && element("p", {}, `These cover the ${seconds(covered)} between MPI_Init and MPI_Finalize.`),
  );
}

// The entries from a tenth of the largest on, and the rest on request.
function leading(entries, total, size, draw) {
  const count = Math.min(3, entries.filter((entry) => size(entry) >= 0.1 * size(entries[0])).length);
  return [
    entries.slice(0, count).map(draw),
    entries.length > count &&
      element(
        "details",
        {},
        element("summary", {}, `${entries.length - count}${total > entries.length ? ` of ${total - count}` : ""} smaller`),
        entries.slice(count).map(draw),
      ),
  ];
}

function gainText(digest, {gain_seconds: gain, gain_is_bound: isBound}) {
  return `gain ${isBound ? "up to" : "about"} ${seconds(gain)} (${percent(gain / digest.seconds)})`;
}

function findingCard(digest, finding, index) {
  const {causes, symptoms, waiting} = finding;
  const row = (label, content) => [element("dt", {}, label), element("dd", {}, content)];
  const doubt = finding.noise ? " (may be noise)" : finding.estimated ? " (estimated from the totals)" : "";
  const picture = stepPicture(index);
  const timeline = symptoms.length > 0 && timelineOf(symptoms[0]);
  return fill(
    card(
      `${index + 1}. ${finding.title}${doubt}`,
      element("span", {class: "good"}, gainText(digest, finding)),
      element(
        "dl",
        {},
        finding.story && row("What", finding.story),
        causes.length > 0 &&
          row(
            "Cause",
            leading(
              causes,
              finding.cause_count,
              (cause) => cause.gain_seconds,
              (cause) =>
                element(
                  "div",
                  {},
                  callpath(cause, cause.metric),
                  element("p", {}, cause.text, causes.length > 1 && `; gain ${seconds(cause.gain_seconds)}`),
                  cause.lines && element("p", {}, hotLines(cause)),
                ),
            ),
          ),
        symptoms.length > 0 &&
          row(
            "Symptom",
            leading(
              symptoms,
              waiting ? waiting.places : 0,
              (symptom) => symptom.seconds,
              (symptom) =>
                element(
                  "div",
                  {},
                  callpath(symptom, symptom.metric),
                  element(
                    "p",
                    {},
                    symptom.text,
                    symptom.visits && `, ${symptom.instances} of ${counted(symptom.visits, "call")}`,
                  ),
                ),
            ),
          ),
        waiting &&
          symptoms[0].seconds < 0.75 * waiting.seconds &&
          row("In all", `${waiting.text}, in ${counted(waiting.places, "call path")}`),
        finding.when && row("When", finding.when.text),
        finding.limit && row("Limit", finding.limit),
        row("Try", finding.advice),
        finding.remedies.slice(1).map((remedy) => row("Or", `${remedy.text}: ${gainText(digest, remedy)}`)),
        picture && row("Step", picture),
        timeline && row("Worst", timeline),
      ),
    ),
    {class: "card finding"},
    [],
  );
}

function hottestCard({hottest, coverage: {threads}}) {
  const counters = hottest.some((entry) => entry.instructions_per_cycle);
  const gains = hottest.some((entry) => "gain_seconds" in entry);
  return (
    hottest.length > 0 &&
    card(
      "Hottest code",
      faint("own time, without callees"),
      table(
        [
          ...["Region", "Per thread#", "Share#", "Visits#"],
          ...(counters ? ["Instructions per cycle#"] : []),
          ...(gains ? ["Gain if twice as fast#"] : []),
        ],
        hottest.map((entry) => [
          [
            element("code", {}, entry.name),
            " ",
            faint(entry.function || entry.called_from ? `in ${entry.function || entry.called_from}` : ""),
            !entry.name.includes(" @") && faint(place(entry.file, entry.line)),
            entry.blocked_seconds > 0.1 * entry.seconds && `, ${percent(entry.blocked_seconds / entry.seconds)} blocked`,
            entry.lines && element("div", {}, hotLines({lines: entry.lines.slice(0, 2)})),
          ],
          seconds(entry.seconds / threads),
          percent(entry.share),
          "visits" in entry ? amount(entry.visits) : "sampled",
          ...(counters ? [(entry.instructions_per_cycle || 0).toFixed(2)] : []),
          ...(gains ? ["gain_seconds" in entry ? seconds(entry.gain_seconds) : ""] : []),
        ]),
      ),
    )
  );
}

function waitsCard({waits}) {
  const link = (cause) =>
    element(
      "div",
      {},
      callpath(cause, "delay"),
      element(
        "p",
        {},
        `${rankList(cause.ranks)}: ${seconds(cause.seconds)}`,
        cause.direct_seconds < 0.95 * cause.seconds &&
          `, ${seconds(cause.seconds - cause.direct_seconds)} of it through other waits`,
      ),
    );
  const notable = waits.filter((wait) => wait.seconds >= 0.01 * waits[0].seconds);
  return (
    notable.length > 0 &&
    card(
      "Waits and their causes",
      faint("summed over all who wait"),
      table(
        ["Time#", "Wait", "Caused by"],
        notable.map((wait) => [
          seconds(wait.seconds),
          [callpath(wait, wait.metric), element("p", {}, `${wait.title} on ${rankList(wait.ranks)}`)],
          wait.causes.filter((cause) => cause.seconds >= 0.05 * wait.seconds).map(link),
        ]),
      ),
    )
  );
}

function resourcesCard({resources}) {
  const files = data.files || [];
  return (
    resources.length > 0 &&
    card(
      "Resources",
      null,
      element(
        "dl",
        {},
        resources.map(({label, text}) => [element("dt", {}, label), element("dd", {}, text)]),
      ),
      files.length > 0 &&
        table(
          ["File", "Read#", "Written#", "Operations#", "Time#"],
          files.map((file) => [
            element("code", {}, file.path),
            amount(file.bytes_read, "bytes"),
            amount(file.bytes_written, "bytes"),
            amount(file.operations),
            seconds(file.seconds),
          ]),
        ),
    )
  );
}

function trustCard({caveats}) {
  const throttled = data.throttled || [];
  return (
    caveats.length > 0 &&
    card(
      "What limits trust",
      null,
      element(
        "ul",
        {},
        caveats.map(({text}) => element("li", {}, text)),
      ),
      throttled.length > 0 &&
        element(
          "details",
          {},
          element("summary", {}, counted(throttled.length, "throttled function")),
          table(
            ["Function", "From#", "Processes#"],
            throttled.map((entry) => [
              [element("code", {}, entry.name), " ", faint(place(entry.file, entry.line))],
              seconds(entry.from_seconds),
              amount(entry.processes),
            ]),
          ),
        ),
    )
  );
}

function showFindings(digest) {
  const findings = digest.findings.map((finding, index) => findingCard(digest, finding, index));
  if (digest.together && findings.length > 1)
    findings.push(card(`All ${findings.length} together`, element("span", {class: "good"}, gainText(digest, digest.together))));
  const patterns = digest.user_patterns.map((pattern) =>
    card(
      pattern.title,
      element("span", {}, pattern.text),
      element("p", {}, "Most in ", callpath(pattern, pattern.metric)),
      element("p", {}, pattern.advice),
    ),
  );
  show(
    byId("findings"),
    digest.coverage.text &&
      card(element("span", digest.coverage.whole ? {} : {class: "bad"}, digest.coverage.text), null),
    standingCard(digest),
    element("p", {class: "verdict"}, digest.verdict),
    efficiencyCard(digest),
    digest.steps && digest.steps.text && element("p", {}, digest.steps.text),
    digest.has_bottleneck ? [findings, hottestCard(digest)] : [hottestCard(digest), findings],
    patterns,
    waitsCard(digest),
    resourcesCard(digest),
    trustCard(digest),
  );
}
