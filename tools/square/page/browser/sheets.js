// Reads timeline.json, which doc/report-format.md describes. Times become seconds from the start of the whole run.

// A span's activity. Those below SHARES are the ones of which a mixed span has shares.
const [WAITING, SHARES, UNTRACED, MIXED] = [3, 4, 5, 6];
const VLQ_DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const vlqValues = new Uint8Array(128);
[...VLQ_DIGITS].forEach((digit, value) => {
  vlqValues[digit.charCodeAt(0)] = value;
});

class Numbers {
  constructor(text = "") {
    Object.assign(this, {text, at: 0});
  }

  next() {
    let number = 0;
    for (let factor = 1; this.at < this.text.length; factor *= 32) {
      const digit = vlqValues[this.text.charCodeAt(this.at++)];
      number += (digit & 31) * factor;
      if (digit < 32) break;
    }
    return number;
  }

  after(last) {
    const change = this.next();
    return change % 2 ? last - (change - 1) / 2 : last + change / 2;
  }

  cnode() {
    return this.next() - 1;
  }

  records(read) {
    const all = [];
    while (this.at < this.text.length) all.push(read(this));
    return all;
  }
}

// The first index below `count` for which a condition holds that then goes on holding, or `count`.
function firstWhere(count, holds) {
  let low = 0;
  while (low < count) {
    const middle = (low + count) >> 1;
    if (holds(middle)) count = middle;
    else low = middle + 1;
  }
  return low;
}

function newRow(count) {
  return {
    count,
    edges: new Float64Array(count + 1),
    cnodes: new Int32Array(count).fill(-1),
    activities: new Uint8Array(count),
    shares: new Uint8Array(SHARES * count),
    waits: [],
  };
}

function readRow(numbers, {begin, end, unit}, clock) {
  const row = newRow(Math.min(numbers.next(), numbers.text.length - numbers.at));
  let ticks = begin;
  row.edges[0] = clock(ticks);
  for (let i = 0; i < row.count; i++) {
    const head = numbers.next();
    const activity = head % 8;
    ticks += ((head - activity) / 8) * unit;
    row.edges[i + 1] = clock(Math.min(ticks, end));
    row.cnodes[i] = numbers.cnode();
    row.activities[i] = activity;
    if (activity < SHARES) row.shares[SHARES * i + activity] = 100;
    for (let share = 0; activity === MIXED && share < SHARES; share++) row.shares[SHARES * i + share] = numbers.next();
  }
  return row;
}

function readWaits(text, clock) {
  let [location, ticks] = [0, 0];
  return new Numbers(text).records((numbers) => {
    location = numbers.after(location);
    ticks = numbers.after(ticks);
    const end = ticks + numbers.next();
    const kind = numbers.next();
    const metric = data.timeline.metrics[kind >> 1];
    const wait = {location, begin: clock(ticks), end: clock(end), metric, cnode: numbers.cnode()};
    if (kind % 2)
      wait.cause = {location: numbers.after(location), time: clock(numbers.after(end)), cnode: numbers.cnode()};
    return wait;
  });
}

function readLines(text, clock) {
  let [to, ticks] = [0, 0];
  return new Numbers(text).records((numbers) => {
    to = numbers.after(to);
    const from = numbers.after(to);
    ticks = numbers.after(ticks);
    return {from, to, begin: clock(ticks), end: clock(ticks + numbers.next())};
  });
}

function readSteps(text, clock) {
  let [number, ticks] = [0, 0];
  return new Numbers(text).records((numbers) => {
    number = numbers.after(number);
    ticks = numbers.after(ticks);
    return {number, begin: clock(ticks), end: clock(ticks + numbers.next())};
  });
}

// A page may show a part of the run.
function timelineOrigin() {
  return (data.digest.coverage.part || {from: 0}).from;
}

function timelineClock(ticks) {
  return timelineOrigin() + ticks / data.timeline.ticks_per_second;
}

class Sheet {
  // read() is called when they are first needed, and gives the lists and the `rows`, by the first location of each.
  constructor(fields, read) {
    Object.assign(this, {bin: 1, isExact: false, steps: [], read}, fields);
  }

  get contents() {
    this.known = this.known || {messages: [], critical: [], ...this.read()};
    return this.known;
  }

  rowOf(location) {
    return this.contents.rows.get(location - ((location - drawnLocations()[0]) % this.bin));
  }

  // Undefined unless it has them all.
  rowsOf(first, end) {
    const rows = [];
    for (let location = first; location < end; location++) {
      const row = this.rowOf(location);
      if (!row) return undefined;
      if (rows[rows.length - 1] !== row) rows.push(row);
    }
    return rows;
  }
}

// A damaged list may name what the report does not have.
function readContents(stored, clock) {
  const exists = (each) => each >= 0 && each < data.locations.length;
  const isKnown = (wait) => wait.metric && exists(wait.location) && exists((wait.cause || wait).location);
  let location = 0;
  const rows = new Map(
    new Numbers(stored.spans)
      .records((numbers) => {
        location = numbers.after(location);
        return [location, readRow(numbers, stored, clock)];
      })
      .filter(([first]) => exists(first)),
  );
  for (const wait of readWaits(stored.waits, clock).filter(isKnown)) {
    const row = rows.get(wait.location - ((wait.location - drawnLocations()[0]) % stored.bin));
    if (row) row.waits.push(wait);
  }
  return {rows, messages: readLines(stored.messages, clock), critical: readLines(stored.critical_path, clock)};
}

function readSheet(stored, clock = timelineClock) {
  const fields = {
    begin: clock(stored.begin),
    end: clock(stored.end),
    unit: stored.unit / data.timeline.ticks_per_second,
    bin: stored.bin,
    isExact: Boolean(stored.is_exact),
    steps: readSteps(stored.steps, clock),
  };
  return new Sheet(fields, () => readContents(stored, clock));
}

// All that a report without a timeline knows: each rank's share of waiting.
function sheetOfWaiting({begin, end, bin, rows: stored}) {
  const unit = (end - begin) / stored[0].length;
  const rows = stored.map((shares) => {
    const row = newRow(shares.length);
    row.activities.fill(MIXED);
    row.edges = row.edges.map((unused, i) => begin + i * unit);
    shares.forEach((share, i) => {
      row.shares[SHARES * i + WAITING] = Math.round(100 * share);
    });
    return row;
  });
  const ofLocation = ([process], location) => [location, rows[Math.floor(data.processes[process][2] / bin)]];
  return new Sheet({begin, end, unit}, () => ({rows: new Map(data.locations.map(ofLocation))}));
}

function readSheets() {
  const {sheets, waiting_over_time: waiting} = data.timeline;
  return sheets ? sheets.map((stored) => readSheet(stored)) : [sheetOfWaiting(waiting)];
}
