// A strip is what some locations did, pixel by pixel. Each pixel shows all the time that falls into it, so nothing
// depends on where it happens to lie.

const ACTIVITY_NAMES = ["work", "MPI", "other runtime or I/O", "waiting"];
const ACTIVITY_COLOURS = ["--work", "--mpi", "--runtime", "--hot"];
const STACKED_FROM = 9; // pixels of height; a thinner strip mixes its colours

function cssColour(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}

function channelsOf(colour) {
  return colour.match(/[0-9a-f]{2}/g).map((pair) => parseInt(pair, 16));
}

function regionAt(cnode) {
  return pathByCnode.has(cnode) ? regionOf(pathByCnode.get(cnode)) : {name: cnode < 0 ? "" : "(a light call path)"};
}

function rowName(first, end = first + 1) {
  const rank = (location) => data.processes[data.locations[location][0]][2];
  if (rank(first) !== rank(end - 1)) return `ranks ${rank(first)}-${rank(end - 1)}`;
  const thread = (location) => data.locations[location][2];
  const [, name, , isThread] = data.locations[first];
  const one = isThread || !name.trim() ? `thread ${thread(first)}` : name.replace(/\] .*/, "]");
  const threads = end - first > 1 ? `threads ${thread(first)}-${thread(end - 1)}` : one;
  if (data.locations.length === data.processes.length) return `rank ${rank(first)}`;
  return data.processes.length > 1 ? `rank ${rank(first)}, ${threads}` : threads;
}

class Strip {
  constructor(from, to, width) {
    Object.assign(this, {from, to, width, scale: width / (to - from)});
    this.shares = new Float32Array(SHARES * width);
    this.traced = new Float32Array(width);
    this.untraced = new Float32Array(width);
    this.cnodes = new Int32Array(width).fill(-1);
    this.votes = new Float32Array(width);
    this.sheets = new Array(width).fill(null); // from which each pixel comes
  }

  // Later sheets take the place of earlier ones, in the pixels that they fill.
  add(sheet, rows) {
    const round = (time, way) => Math.max(0, Math.min(this.width, way((time - this.from) * this.scale)));
    const isFirst = this.sheets.every((each) => !each);
    const first = round(sheet.begin, isFirst ? Math.floor : (x) => Math.ceil(x - 1e-6));
    const end = round(sheet.end, isFirst ? Math.ceil : (x) => Math.floor(x + 1e-6));
    if (first >= end) return;
    for (const values of [this.traced, this.untraced, this.votes]) values.fill(0, first, end);
    this.shares.fill(0, SHARES * first, SHARES * end);
    this.cnodes.fill(-1, first, end);
    this.sheets.fill(sheet, first, end);
    for (const row of rows) this.addRow(row, first, end);
  }

  addRow({count, edges, cnodes, activities, shares}, first, end) {
    const pixel = (i) => (edges[i] - this.from) * this.scale;
    for (let i = firstWhere(count, (k) => pixel(k + 1) > first); i < count && pixel(i) < end; i++) {
      const [left, right] = [Math.max(first, pixel(i)), Math.min(end, pixel(i + 1))];
      for (let x = Math.floor(left); x < right; x++) {
        const part = Math.min(right, x + 1) - Math.max(left, x);
        (activities[i] === UNTRACED ? this.untraced : this.traced)[x] += part;
        if (activities[i] === UNTRACED) continue;
        for (let k = 0; k < SHARES; k++) this.shares[SHARES * x + k] += (part * shares[SHARES * i + k]) / 100;
        // Boyer and Moore's vote finds the call path that has most of the pixel.
        this.votes[x] += this.cnodes[x] === cnodes[i] ? part : -part;
        if (this.votes[x] < 0) [this.cnodes[x], this.votes[x]] = [cnodes[i], -this.votes[x]];
      }
    }
  }

  sharesAt(x) {
    return ACTIVITY_NAMES.map((name, k) => this.shares[SHARES * x + k] / (this.traced[x] || 1));
  }

  // Calls visit(first, end, cnode) for each run of pixels with the same call path.
  forEachRun(visit) {
    for (let first = 0, end = 0; first < this.width; first = end) {
      while (end < this.width && this.cnodes[end] === this.cnodes[first]) end++;
      if (this.cnodes[first] >= 0) visit(first, end, this.cnodes[first]);
    }
  }
}

// The golden angle keeps the colours of neighbouring regions apart.
function functionChannels(cnode) {
  const hue = pathByCnode.has(cnode) ? data.paths[pathByCnode.get(cnode)][1] * 137.508 : 0;
  const [light, spread] = darkScheme.matches ? [100, 55] : [185, 58];
  return [0, 120, 240].map((phase) => Math.round(light + spread * Math.cos(((hue - phase) * Math.PI) / 180)));
}

class StripPainter {
  // The canvas has `ratio` pixels to one of the page.
  constructor(context, ratio, byFunction) {
    Object.assign(this, {context, ratio, byFunction, ink: cssColour("--ink"), functions: new Map()});
    this.layers = [...ACTIVITY_COLOURS, "--cold"].reverse().map((name) => channelsOf(cssColour(name)));
    [this.heights, this.mixed] = [new Float32Array(SHARES + 1), [0, 0, 0]];
    [this.card, this.hatch] = ["--card", "--line"].map((name) => channelsOf(cssColour(name)));
    this.onWaiting = cssColour("--card");
  }

  // Sets the layers of a pixel, from the top down.
  setLayers(shares, at, traced, cnode) {
    const {heights, layers} = this;
    let busy = 0;
    for (let k = 0; k < SHARES; k++) busy += heights[SHARES - k] = shares[at + k] / traced;
    heights[0] = Math.max(0, 1 - busy);
    if (!this.byFunction) return;
    if (!this.functions.has(cnode)) this.functions.set(cnode, functionChannels(cnode));
    layers[SHARES] = this.functions.get(cnode);
    heights[1] /= 6; // waiting is only a mark
    heights.fill(0, 2)[SHARES] = busy - heights[1];
  }

  fillColumn({width, height, data: bytes}, x, alpha) {
    const {heights, layers, mixed} = this;
    const isStacked = height >= STACKED_FROM * this.ratio;
    for (let c = 0; !isStacked && c < 3; c++) {
      mixed[c] = 0;
      for (let k = 0; k <= SHARES; k++) mixed[c] += heights[k] * layers[k][c];
    }
    for (let y = 0, k = 0, level = heights[0] * height; y < height; y++) {
      while (k < SHARES && y + 0.5 > level) level += heights[++k] * height;
      const channels = isStacked ? layers[k] : mixed;
      const at = 4 * (y * width + x);
      for (let c = 0; c < 3; c++) bytes[at + c] = channels[c];
      bytes[at + 3] = alpha;
    }
  }

  // A gap of a long run is hatched in the colours of the stretch that stands for it, which are then the layers'.
  fillGap(image, x, isScaled) {
    if (isScaled) this.fillColumn(image, x, 150);
    const period = 8 * this.ratio;
    for (let y = period - 1 - (x % period); y < image.height; y += period)
      image.data.set([...(isScaled ? this.card : this.hatch), 255], 4 * (y * image.width + x));
  }

  paint(strip, left, top, height) {
    const image = this.context.createImageData(strip.width, Math.max(1, height));
    const stretch = new Float32Array(SHARES);
    let [traced, isScaled] = [0, false];
    for (let x = 0; x < strip.width; x++) {
      if (strip.traced[x]) {
        this.setLayers(strip.shares, SHARES * x, strip.traced[x], strip.cnodes[x]);
        this.fillColumn(image, x, 255);
        for (let k = 0; k < SHARES; k++) stretch[k] += strip.shares[SHARES * x + k];
        traced += strip.traced[x];
      } else if (strip.untraced[x]) {
        if (traced) {
          this.setLayers(stretch, 0, traced, strip.cnodes[x - 1]);
          [traced, isScaled] = [0, Boolean(data.digest.coverage.scaled)];
          stretch.fill(0);
        }
        this.fillGap(image, x, isScaled);
      }
    }
    this.context.putImageData(image, left, top);
    if (height >= 14 * this.ratio) this.label(strip, left, top, height);
  }

  label(strip, left, top, height) {
    const {context, ratio} = this;
    strip.forEachRun((first, end, cnode) => {
      const room = end - first - 8 * ratio;
      const isPlain = (x) => Math.max(...strip.sharesAt(x)) > 0.9;
      const middle = (first + end) >> 1;
      if (room < 0 || !(this.byFunction || isPlain(middle))) return;
      context.fillStyle = `rgba(${this.card.join(",")},0.7)`;
      for (const x of [first, end]) if (x > 0 && x < strip.width) context.fillRect(left + x, top, 1, height);
      let name = regionAt(cnode).name;
      if (context.measureText(name).width > room) name = briefName(name);
      const letters = Math.floor((name.length * room) / context.measureText(name).width);
      if (letters < Math.min(5, name.length)) return;
      const isOnWaiting =
        !this.byFunction && strip.sharesAt(Math.min(end - 1, Math.round(first + 12 * ratio)))[WAITING] > 0.5;
      context.fillStyle = isOnWaiting ? this.onWaiting : this.ink;
      context.fillText(
        letters < name.length ? `${name.slice(0, letters - 1)}…` : name,
        left + first + 4 * ratio,
        top + height / 2,
      );
    });
  }
}

// Sizes a canvas in pixels of the page, and returns a context that counts in its own.
function prepareCanvas(canvas, width, height, ratio) {
  [canvas.width, canvas.height] = [Math.round(width * ratio), Math.round(height * ratio)];
  const context = canvas.getContext("2d");
  context.font = `${12 * ratio}px system-ui, sans-serif`;
  context.textBaseline = "middle";
  return context;
}

function sharesText(shares) {
  return ACTIVITY_NAMES.map((name, k) => shares[k] >= 0.005 && `${name} ${percent(shares[k])}`)
    .filter((text) => text)
    .join(", ");
}

function legendKey(colour, name) {
  return element("span", {class: "key"}, element("i", {style: `background: ${colour}`}), name);
}
