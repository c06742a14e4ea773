// Draws a window of the timeline: {from, to} in seconds, and {top, bottom} in locations.

const PLOT = {top: 24, steps: 16, right: 10, tallestRow: 96, thinnestLane: 3, coarsestLane: 12, mostMessages: 3000};

class TimelinePlot {
  constructor(canvas, sheets) {
    Object.assign(this, {canvas, sheets});
  }

  x(time) {
    return this.left + (time - this.view.from) * this.scale;
  }

  timeAt(x) {
    return this.view.from + (x - this.left) / this.scale;
  }

  y(location) {
    return this.top + (location - this.view.top) * this.rowHeight;
  }

  locationAt(y) {
    return this.view.top + (y - this.top) / this.rowHeight;
  }

  laneAt(y) {
    const location = this.locationAt(y);
    return y >= this.top ? this.lanes.find((lane) => lane.first <= location && location < lane.end) : undefined;
  }

  // The level of the pyramid with the most columns whose rows are thin enough to pass for a lane; then what is exact.
  chooseSheets() {
    const bins = this.sheets.filter((sheet) => !sheet.isExact).map((sheet) => sheet.bin);
    this.bin = Math.max(
      bins.length ? Math.min(...bins) : 1,
      ...bins.filter((bin) => bin * this.rowHeight <= PLOT.coarsestLane),
    );
    this.inSight = this.sheets
      .filter(
        (sheet) =>
          (sheet.isExact || sheet.bin === this.bin) && sheet.begin < this.view.to && sheet.end > this.view.from,
      )
      .sort((a, b) => a.isExact - b.isExact || b.unit - a.unit);
  }

  sample(first, end, from, to, width) {
    const strip = new Strip(from, to, width);
    for (const sheet of this.inSight) {
      const rows = sheet.rowsOf(first, end);
      if (rows) strip.add(sheet, rows);
    }
    return strip;
  }

  layOut(view) {
    const [width, height] = [this.canvas.parentNode.clientWidth, this.canvas.parentNode.clientHeight];
    this.view = view;
    this.ratio = Math.max(1, Math.round(devicePixelRatio));
    this.context = prepareCanvas(this.canvas, width, height, this.ratio);
    this.canvas.style.width = `${width}px`;
    const last = data.locations.length - 1;
    const names = [rowName(last), rowName(Math.max(0, last - 7), last + 1)];
    this.left = 16 + Math.ceil(Math.max(...names.map((name) => this.context.measureText(name).width)) / this.ratio);
    this.width = Math.max(1, width - this.left - PLOT.right);
    this.top = PLOT.top + (this.sheets.some((sheet) => sheet.steps.length) ? PLOT.steps : 0);
    this.scale = this.width / (view.to - view.from);
    this.rowHeight = Math.min(PLOT.tallestRow, Math.max(1, height - this.top - 4) / (view.bottom - view.top));
    this.bottom = this.y(view.bottom);
    this.chooseSheets();
    let size = this.bin;
    while (size * this.rowHeight < PLOT.thinnestLane) size *= 2;
    this.lanes = [];
    const [start, end] = drawnLocations();
    for (let first = view.top - ((view.top - start) % size); first < view.bottom; first += size) {
      const lane = {first, end: Math.min(end, first + size)};
      lane.strip = this.sample(lane.first, lane.end, view.from, view.to, this.width * this.ratio);
      this.lanes.push(lane);
    }
  }

  write(text, x, y, colour, align = "left") {
    Object.assign(this.context, {fillStyle: cssColour(colour), textAlign: align});
    this.context.fillText(text, x * this.ratio, y * this.ratio);
    this.context.textAlign = "left";
  }

  // Each line is [x, y, x, y], and is cut at the edges of the rows unless `top` says otherwise.
  stroke(lines, colour, {width = 1, alpha = 1, top = this.top} = {}) {
    const {context} = this;
    context.save();
    context.scale(this.ratio, this.ratio);
    context.beginPath();
    context.rect(this.left, top, this.width, this.bottom - top);
    context.clip();
    Object.assign(context, {strokeStyle: cssColour(colour), lineWidth: width, globalAlpha: alpha});
    context.beginPath();
    for (const [x1, y1, x2, y2] of lines) {
      // A canvas drops lines whose ends lie very far outside.
      const near = (x) => Math.max(-1e4, Math.min(x, 1e4));
      const height = (x, y) => (near(x) === x ? y : y1 + ((y2 - y1) * (near(x) - x1)) / (x2 - x1 || 1));
      context.moveTo(near(x1), height(x1, y1));
      context.lineTo(near(x2), height(x2, y2));
    }
    context.stroke();
    context.restore();
  }

  drawLanes() {
    const painter = new StripPainter(this.context, this.ratio, this.view.byFunction);
    let labelled = -Infinity;
    for (const {first, end, strip} of this.lanes) {
      const [top, bottom] = [Math.max(first, this.view.top), Math.min(end, this.view.bottom)].map((each) =>
        this.y(each),
      );
      const sharesProcess = end < data.locations.length && data.locations[end][0] === data.locations[first][0];
      const gap = bottom - top < 8 ? 0 : bottom - top < 20 || sharesProcess ? 1 : 4;
      const [y, until] = [top, bottom - gap].map((each) => Math.round(each * this.ratio));
      painter.paint(strip, this.left * this.ratio, y, until - y);
      const middle = (top + bottom - gap) / 2;
      if (middle - labelled < (bottom - top < 14 ? 28 : 14)) continue;
      this.write(rowName(first, bottom - top < 14 ? first + 1 : end), this.left - 8, middle, "--faint", "right");
      labelled = middle;
    }
  }

  drawAxis() {
    const {from, to} = this.view;
    const least = 110 / this.scale;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((factor) => factor * power).find((each) => each >= least);
    const digits = Math.max(0, -Math.floor(Math.log10(step) + 1e-9));
    const ticks = [];
    for (let i = Math.ceil(from / step); i * step <= to; i++) {
      const x = Math.round(this.x(i * step)) + 0.5;
      ticks.push([x, 4, x, PLOT.top - 2]);
      if (x < this.left + this.width - 7 * (digits + 4))
        this.write(`${(i * step).toFixed(digits)} s`, x + 4, 11, "--faint");
    }
    this.stroke(ticks, "--line", {top: 0});
    const exact = this.sheets.some((sheet) => !sheet.isExact) ? this.inSight.filter((sheet) => sheet.isExact) : [];
    const marks = exact.map(({begin, end}) => [this.x(begin) - 1, PLOT.top - 3, this.x(end) + 1, PLOT.top - 3]);
    this.stroke(marks, "--accent", {top: 0, width: 3});
  }

  drawSteps() {
    const all = new Map(this.inSight.flatMap((sheet) => sheet.steps).map((step) => [step.number, step]));
    const steps = [...all.values()].filter((step) => step.end > this.view.from && step.begin < this.view.to);
    const [edges, ticks] = [[], []];
    let free = -Infinity;
    for (const {number, begin, end} of steps.sort((a, b) => a.number - b.number)) {
      const [x, until] = [begin, end].map((time) => Math.round(this.x(time)) + 0.5);
      const isWide = until - x >= 24;
      if (isWide) edges.push([x, PLOT.top, x, this.bottom], [until, PLOT.top, until, this.bottom]);
      const label = `${until - x > 80 || !isWide ? "step " : ""}${stepNumber(number)}`;
      const at = Math.max(x, this.left);
      if (at < free || at + 7 * label.length > this.left + this.width) continue;
      if (!isWide) ticks.push([x, PLOT.top, x, this.top]);
      this.write(label, at + 3, PLOT.top + PLOT.steps / 2, "--faint");
      free = at + 7 * label.length + (isWide ? 2 : 40);
    }
    this.stroke([...edges, ...ticks], "--faint", {top: PLOT.top, alpha: 0.6});
  }

  // Of the lines of all sheets, those from the sheet that is in sight at one of their points.
  visibleLines(linesOf) {
    const lanes = [];
    for (const lane of this.lanes) for (let i = lane.first; i < lane.end; i++) lanes[i - this.lanes[0].first] = lane;
    const isShown = (sheet, {to, begin, end}) => {
      const lane = lanes[to - this.lanes[0].first];
      const pixel = (time) =>
        Math.max(0, Math.min(this.width * this.ratio - 1, Math.floor((this.x(time) - this.left) * this.ratio)));
      return (
        lane &&
        end >= this.view.from &&
        begin <= this.view.to &&
        [begin, (begin + end) / 2, end].some((time) => lane.strip.sheets[pixel(time)] === sheet)
      );
    };
    return this.inSight.flatMap((sheet) => linesOf(sheet).filter((line) => isShown(sheet, line)));
  }

  arrow(x1, y1, x2, y2, size) {
    const angle = Math.atan2(y2 - y1, x2 - x1);
    const barb = (turn) => [x2, y2, x2 - size * Math.cos(angle + turn), y2 - size * Math.sin(angle + turn)];
    return [[x1, y1, x2, y2], ...(size ? [barb(0.4), barb(-0.4)] : [])];
  }

  // Messages that lie closer than a few pixels would only hide the rows.
  drawMessages() {
    this.messages = this.visibleLines((sheet) => sheet.contents.messages);
    const exactWidth = (lane) => lane.strip.sheets.filter((sheet) => sheet && sheet.isExact).length / this.ratio;
    const area = this.lanes.reduce((sum, lane) => sum + exactWidth(lane) * (lane.end - lane.first) * this.rowHeight, 0);
    this.hidesMessages = this.messages.length > Math.min(PLOT.mostMessages, area / 400);
    if (this.hidesMessages) return;
    const middle = (location) => this.y(location + 0.5);
    const size = this.rowHeight >= 14 ? 7 : 0;
    const lines = this.messages.flatMap(({from, to, begin, end}) =>
      this.arrow(this.x(begin), middle(from), this.x(end), middle(to), size),
    );
    this.stroke(lines, "--ink", {alpha: 0.7});
  }

  // The parts of a line on a row, as [x, x], that lie outside the gaps. In those, nobody knows where the path went.
  tracedParts({to, begin, end}) {
    const {strip} = this.lanes[firstWhere(this.lanes.length, (i) => this.lanes[i].end > to)];
    const [from, until] = [begin, end].map((time) => (this.x(time) - this.left) * this.ratio);
    const parts = [[from, until]];
    for (let x = Math.max(0, Math.floor(from)); x < Math.min(strip.width, until); x++)
      if (strip.untraced[x] && !strip.traced[x]) {
        parts[parts.length - 1][1] = x;
        parts.push([x + 1, until]);
      }
    return parts.filter(([left, right]) => left < right).map((part) => part.map((x) => this.left + x / this.ratio));
  }

  drawCriticalPath() {
    const height = (location) => this.y(location + 0.5) + (this.rowHeight >= 24 ? this.rowHeight / 2 - 9 : 0);
    const lines = this.visibleLines((sheet) => sheet.contents.critical).flatMap((line) =>
      this.tracedParts(line).map(([left, right]) => [left, height(line.to), right, height(line.to)]),
    );
    this.stroke(lines, "--ink", {width: 5});
    this.stroke(lines, "--critical", {width: 3});
  }

  drawMark({location, begin, end, cause}) {
    const box = (row, from, to) => {
      const [x1, x2] = [this.x(from) - 1, this.x(to) + 1];
      const [y1, y2] = [this.y(row) + 1, this.y(row + 1) - (this.rowHeight >= 20 ? 4 : 1)];
      return [
        [x1, y1, x2, y1],
        [x2, y1, x2, y2],
        [x2, y2, x1, y2],
        [x1, y2, x1, y1],
      ];
    };
    const lines = box(location, begin, end);
    if (cause)
      lines.push(
        ...box(cause.location, Math.min(begin, cause.time), cause.time),
        ...this.arrow(this.x(cause.time), this.y(cause.location + 0.5), this.x(end), this.y(location + 0.5), 9),
      );
    this.stroke(lines, "--card", {width: 4});
    this.stroke(lines, "--accent", {width: 2});
  }

  draw(view, mark) {
    this.layOut(view);
    [this.messages, this.hidesMessages] = [[], false];
    this.drawLanes();
    this.drawAxis();
    if (view.layers.has("steps")) this.drawSteps();
    if (view.layers.has("critical")) this.drawCriticalPath();
    if (view.layers.has("messages")) this.drawMessages();
    if (mark) this.drawMark(mark);
  }
}
