// The first view: the digest that the listing also shows.

function hotLines({lines = []}) {
  const share = (line) => `${percent(line.share)} of ${line.share_of === "time" ? "its time" : "the difference"}`;
  const code = (line) => element("code", {}, placeLink(line.file, line.line));
  return lines.map((line, i) => [i > 0 && ", ", code(line), " ", faint(share(line))]);
}

const FACTORS = [
  ["parallel", "Parallel efficiency", "Share of the time spent computing; the product of the other factors."],
  ["load_balance", "Load balance", "Computation of the mean thread over that of the busiest."],
  ["serialisation", "Serialisation", "Falls when even the busiest has to wait for others."],
  ["transfer", "Transfer", "Falls with the time that moving data takes."],
  ["communication", "Communication", "Share of the run in which the busiest thread computes."],
];

const DEVICE_FACTORS = [
  ["parallel", "Device efficiency", "Share of the time that the mean device runs kernels."],
  ["load_balance", "Load balance", "Kernels of the mean device over those of the busiest."],
  ["communication", "Transfers", "Falls with copies and communication that no kernel hides."],
  ["orchestration", "Orchestration", "Falls when even the busiest device has nothing to do."],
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

function deviceCard({efficiency}) {
  if (!efficiency || !efficiency.devices) return null;
  const gauges = DEVICE_FACTORS.map(([key, title, text]) => gauge(title, efficiency.devices[key], text));
  return element("section", {class: "card", id: "device-efficiency"}, element("div", {class: "gauges"}, gauges));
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
        element(
          "summary",
          {},
          `${entries.length - count}${total > entries.length ? ` of ${total - count}` : ""} smaller`,
        ),
        entries.slice(count).map(draw),
      ),
  ];
}

function gainText(digest, {gain_seconds: gain, gain_is_bound: isBound}) {
  return `gain ${isBound ? "up to" : "about"} ${seconds(gain)} (${percent(gain / digest.seconds)})`;
}

function causeEntry(cause, hasRivals) {
  // A cost is quoted apart from waiting: what its metric's children leave over, and those that are no waits.
  const isWait = (name) => (analysis.patterns || []).some(({metric, role}) => metric === name && role === "wait");
  const parts = (metricForest.children[metricNamed(cause.metric)] || []).map((child) => data.metrics[child].name);
  const selections = [cause.metric, ...parts.filter((name) => !isWait(name))]
    .flatMap((metric) => selectionsOf(cause, metric))
    .flatMap((each) => [each, {...each, open_metric: 1}]);
  const landing = landingOn(cause.each_seconds, cause.each_of, selections);
  return element(
    "div",
    {class: "entry"},
    callpath(cause, landing),
    element("p", {}, cause.text, hasRivals && `; gain ${seconds(cause.gain_seconds)}`, landing.remark),
    cause.lines && element("p", {}, hotLines(cause)),
  );
}

function symptomEntry(symptom) {
  const quoted = symptom.part_of_seconds || symptom.each_seconds;
  const landing = landingOn(quoted, symptom.each_of, selectionsOf(symptom, symptom.metric));
  const calls = symptom.visits && `, ${symptom.instances} of ${counted(symptom.visits, "call")}`;
  return element(
    "div",
    {class: "entry"},
    callpath(symptom, landing),
    element("p", {}, symptom.text, calls, landing.remark),
  );
}

function findingCard(digest, finding, index) {
  const {causes, symptoms, waiting} = finding;
  const row = (label, content) => [element("dt", {}, label), element("dd", {}, content)];
  const doubt = finding.noise ? " (may be noise)" : finding.estimated ? " (estimated from the totals)" : "";
  const picture = stepPicture(index);
  const timeline = !picture && symptoms.length > 0 && timelineOf(symptoms[0]);
  return fill(
    card(
      `${index + 1}. ${finding.title}${doubt}`,
      element("span", {class: "good"}, gainText(digest, finding)),
      element(
        "dl",
        {},
        finding.story && row("What", withPlaceLinks(finding.story)),
        causes.length > 0 &&
          row(
            "Cause",
            leading(
              causes,
              finding.cause_count,
              (cause) => cause.gain_seconds,
              (cause) => causeEntry(cause, causes.length > 1),
            ),
          ),
        symptoms.length > 0 &&
          row(
            "Symptom",
            leading(symptoms, waiting ? waiting.places : 0, (symptom) => symptom.seconds, symptomEntry),
          ),
        waiting &&
          symptoms[0].seconds < 0.75 * waiting.seconds &&
          row("In all", `${waiting.text}, in ${counted(waiting.places, "call path")}`),
        finding.when && row("When", finding.when.text),
        finding.limit && row("Limit", finding.limit),
        row("Try", withPlaceLinks(finding.advice)),
        finding.remedies
          .slice(1)
          .map((remedy) => row("Or", [withPlaceLinks(remedy.text), `: ${gainText(digest, remedy)}`])),
        picture && row("Step", picture),
        timeline && row("Worst", timeline),
      ),
    ),
    {class: "card finding"},
    [],
  );
}

// A kernel's time is given for each rank.
function hottestEach(entry, {ranks, threads}) {
  return entry.seconds / (entry.on_device ? ranks : threads);
}

function hottestName(entry, coverage) {
  const selection = {metric: "comp", cnode: entry.cnode, flat: 1};
  const landing = landingOn(hottestEach(entry, coverage), entry.on_device ? "rank" : "thread", [selection]);
  const within = entry.function || entry.called_from;
  return [
    element("code", {}, linkedName(landing, entry.name)),
    within && faint(` in ${within}`),
    entry.file && !entry.name.includes(" @") && faint([" ", placeLink(entry.file, entry.line)]),
    entry.blocked_seconds > 0.1 * entry.seconds && `, ${percent(entry.blocked_seconds / entry.seconds)} blocked`,
    entry.on_device && ", kernel",
    landing.remark,
    entry.lines && element("div", {}, hotLines({lines: entry.lines.slice(0, 2)})),
  ];
}

function hottestCard({hottest, coverage}) {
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
          hottestName(entry, coverage),
          seconds(hottestEach(entry, coverage)),
          percent(entry.share),
          "visits" in entry ? amount(entry.visits) : "sampled",
          ...(counters ? [(entry.instructions_per_cycle || 0).toFixed(2)] : []),
          ...(gains ? ["gain_seconds" in entry ? seconds(entry.gain_seconds) : ""] : []),
        ]),
      ),
    )
  );
}

// A wait's time and a cause's are sums over all ranks, so their links select none.
function landingOnSum({cnode, metric}, quoted) {
  return landingOn(quoted, "all", selectionsOf({cnode}, metric));
}

function waitRow(wait) {
  const blame = (cause) => {
    const found = landingOnSum(cause, cause.seconds);
    const passedOn = cause.seconds - cause.direct_seconds;
    const through = passedOn > 0.05 * cause.seconds && `, ${seconds(passedOn)} of it through other waits`;
    const text = `${rankList(cause.ranks)}: ${seconds(cause.seconds)}`;
    const words = element("p", {}, text, through, found.remark);
    return element("div", {class: "entry"}, callpath(cause, found), words);
  };
  const landing = landingOnSum(wait, wait.seconds);
  return [
    seconds(wait.seconds),
    [callpath(wait, landing), element("p", {}, `${wait.title} on ${rankList(wait.ranks)}`, landing.remark)],
    wait.causes.filter((cause) => cause.seconds >= 0.05 * wait.seconds).map(blame),
  ];
}

function waitsCard({waits}) {
  const notable = waits.filter((wait) => wait.seconds >= 0.01 * waits[0].seconds);
  return (
    notable.length > 0 &&
    card(
      "Waits and their causes",
      faint("summed over all who wait"),
      table(["Time#", "Wait", "Caused by"], notable.map(waitRow)),
    )
  );
}

function patternCard(pattern) {
  const selection = selectionsOf({cnode: pattern.cnode}, pattern.metric).pop();
  const metric = data.metrics[metricNamed(pattern.metric)];
  return card(
    pattern.title,
    element("span", {}, pattern.text),
    metric &&
      element(
        "p",
        {class: "entry"},
        `Most, ${amount(figuresAt(selection).all, metric.unit)}, in `,
        callpath(pattern, {href: addressOf("explore", selection)}),
      ),
    element("p", {}, pattern.advice),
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
              [element("code", {}, entry.name), " ", faint(placeLink(entry.file, entry.line))],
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
    findings.push(
      card(`All ${findings.length} together`, element("span", {class: "good"}, gainText(digest, digest.together))),
    );
  show(
    byId("findings"),
    digest.coverage.text &&
      card(element("span", digest.coverage.whole ? {} : {class: "bad"}, digest.coverage.text), null),
    standingCard(digest),
    element("p", {class: "verdict"}, digest.verdict.replace(/ %/g, "\u00a0%")),
    efficiencyCard(digest),
    deviceCard(digest),
    digest.steps && digest.steps.text && element("p", {}, digest.steps.text),
    digest.has_bottleneck ? [findings, hottestCard(digest)] : [hottestCard(digest), findings],
    digest.user_patterns.map(patternCard),
    waitsCard(digest),
    resourcesCard(digest),
    trustCard(digest),
  );
}
