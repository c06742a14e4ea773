// The files of the hot code, with the time and the waiting of each line. Only square --source puts them into the page.

const hasSource = Boolean(data.source);

// Some places are known only by their file's name, which will do if it is the only such file.
function sourceFile(path) {
  const files = hasSource ? data.source.files : [];
  const named = files.filter((file) => file.path.endsWith(`/${path}`));
  return files.find((file) => file.path === path) || (named.length === 1 ? named[0] : undefined);
}

function placeLink(path, line) {
  const file = sourceFile(path);
  const text = place(path, line);
  return file && file.text && line > 0
    ? element("a", {href: addressOf("source", {file: file.path, line})}, text)
    : text;
}

function sourceRow(number, text, {seconds: time = 0, waiting = 0, functions = {}}, most) {
  const cell = (value, colour) =>
    element(
      "td",
      {
        class: "number",
        style: value
          ? `background: linear-gradient(to left, var(${colour}) ${(100 * value) / most}%, transparent 0)`
          : "",
      },
      value > 0 && seconds(value),
    );
  const summary = ([name, {seconds: own = 0, delay}]) =>
    element(
      "span",
      {class: "function", title: name},
      `${briefName(name)}: ${seconds(own)}${delay > most / 100 ? `, causes ${seconds(delay)} of waiting` : ""}`,
    );
  return element(
    "tr",
    {"data-line": number},
    cell(time, "--work"),
    cell(waiting, "--waiting-pale"),
    element("td", {class: "number faint"}, `${number}`),
    element("td", {}, element("code", {}, text), Object.entries(functions).map(summary)),
  );
}

function sourceTable(file) {
  const [, most] = extremes(
    data.source.files.flatMap((each) => Object.values(each.lines).map((line) => line.seconds || 0)),
  );
  const numbers = Object.keys(file.text).map(Number);
  return element(
    "table",
    {},
    element(
      "thead",
      {},
      element(
        "tr",
        {},
        ["Time", "Waiting", "Line"].map((title) => element("th", {class: "number"}, title)),
        element("th", {}, element("code", {}, file.path)),
      ),
    ),
    numbers.reduce(
      (body, number, i) =>
        fill(body, {}, [
          number > (numbers[i - 1] || 0) + 1 &&
            element(
              "tr",
              {},
              element("td", {colspan: 3}),
              element("td", {class: "faint"}, "⋯ lines without time are left out of a large file"),
            ),
          sourceRow(number, file.text[number], file.lines[number] || {}, most),
        ]),
      element("tbody", {}),
    ),
  );
}

function showSource({file: path, line}) {
  const {files} = data.source;
  const file = sourceFile(path) || files.find((each) => each.text) || files[0];
  const entry = (each) =>
    element(
      "a",
      {
        href: addressOf("source", {file: each.path}),
        title: each.path,
        class: each.text ? "" : "faint",
        ...(each === file ? {"aria-current": "page"} : {}),
      },
      element("span", {}, place(each.path)),
      faint(seconds(each.seconds)),
    );
  const lacksWaiting =
    !data.analysis.patterns && !files.some((each) => Object.values(each.lines).some(({waiting}) => waiting));
  const text = element(
    "div",
    {class: "text", tabindex: 0},
    !file
      ? element("p", {}, "The report names no source file. Compile with -g, and measure again.")
      : file.text
        ? sourceTable(file)
        : element("p", {}, element("code", {}, file.path), ` ${file.problem}.`),
  );
  show(
    byId("source"),
    element(
      "aside",
      {},
      files.map(entry),
      element(
        "p",
        {class: "faint"},
        "Summed over all ranks and threads. A line's time is sampled; that of an MPI call or an OpenMP construct ",
        "is exact, and includes its waiting. Beside a function stands its own time.",
        lacksWaiting && " Only a trace tells the waiting apart.",
      ),
    ),
    text,
  );
  if (!file || !file.text) return;
  // Without samples, a function's time stands at its definition.
  const work = ({seconds: time = 0, waiting = 0, unranked = 0}) => time - waiting - unranked;
  const ofFunctions = ({functions = {}}) =>
    Object.values(functions).reduce((sum, each) => sum + (each.seconds || 0), 0);
  const best = (weight) => Object.entries(file.lines).sort((a, b) => weight(b[1]) - weight(a[1]))[0];
  const [sampled, defined] = [best(work), best(ofFunctions)];
  const hottest = work(sampled[1]) > ofFunctions(defined[1]) / 10 ? sampled[0] : defined[0];
  const row = text.querySelector(`[data-line="${parseInt(line || hottest, 10)}"]`);
  text.focus({preventScroll: true});
  if (!row) return;
  row.setAttribute("aria-current", "true");
  row.scrollIntoView({block: "center"});
}
