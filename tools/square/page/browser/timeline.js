// The view of the whole run: its controls, and the window that the address holds.

const hasTimeline = Boolean(data.timeline);
const LAYERS = [
  ["messages", "messages"],
  ["steps", "steps"],
  ["critical", "critical path"],
];
const NEAR_ROWS = 24;
let timelineView = null;

function drawnTime() {
  const {ticks, waiting_over_time: waiting} = data.timeline;
  return waiting ? [waiting.begin, waiting.end] : [0, ticks].map(timelineClock);
}

// A page may have only some ranks.
function drawnLocations() {
  return data.timeline.locations || [0, data.locations.length];
}

// The main loop; else the time between MPI_Init and MPI_Finalize. A failed run is shown to its end.
function mainTime() {
  const {
    phases = [],
    ending = {kind: "normal"},
    seconds: length,
    init_seconds: init,
    finalize_seconds: last,
  } = data.digest;
  const {window: inMpi} = data.timeline;
  const main =
    phases.find((phase) => phase.name === "steady") ||
    (inMpi && inMpi.end - inMpi.begin > (length - init - last) / 2 && inMpi);
  const [from, to] = main ? [main.begin, main.end].map((time) => timelineOrigin() + time) : drawnTime();
  return {from, to: ending.kind === "normal" ? to : drawnTime()[1]};
}

// A part is the window that its reader has asked for.
function openingTime() {
  const [from, to] = drawnTime();
  return data.digest.coverage.part ? {from, to} : mainTime();
}

// Both locations if they are near each other, else the second.
function rowsAround(one, other) {
  const [first, end] = drawnLocations();
  const middle = Math.abs(one - other) < NEAR_ROWS ? (one + other) / 2 : other;
  const top = Math.max(first, Math.min(end - NEAR_ROWS, Math.ceil(middle - NEAR_ROWS / 2)));
  return {top, bottom: Math.min(end, top + NEAR_ROWS)};
}

function timelineSelection({from, to, top, bottom, byFunction, layers, wait}) {
  const hidden = LAYERS.map(([id]) => id).filter((id) => layers && !layers.has(id));
  return {
    from: momentText(from, {from, to}),
    to: momentText(to, {from, to}),
    rows: bottom - top < data.locations.length ? `${top}-${bottom - 1}` : undefined,
    colour: byFunction ? "function" : undefined,
    hide: hidden.join("-") || undefined,
    wait: wait && `${wait.location}-${wait.begin.toFixed(9)}`,
  };
}

function timelineAddress(view) {
  return addressOf("timeline", timelineSelection(view));
}

// The same length, or as much as there is room for.
function fitRange(begin, end, [least, most], shortest) {
  const length = Math.min(most - least, Math.max(shortest, end - begin));
  const start = Math.max(least, Math.min(most - length, (begin + end - length) / 2));
  return [start, start + length];
}

class TimelineView {
  constructor() {
    this.canvas = element("canvas", {tabindex: 0, role: "img", keydown: (event) => this.press(event)});
    this.plot = new TimelinePlot(this.canvas, readSheets());
    const frame = element("div", {class: "frame"}, this.canvas);
    this.controls = element("div", {class: "controls"});
    show(
      byId("timeline"),
      this.controls,
      frame,
      element(
        "footer",
        {},
        ["legend", "choice", "detail"].map((part) => element("p", {id: `timeline-${part}`, class: part})),
      ),
    );
    this.addControls();
    this.followPointer();
    new ResizeObserver(() => frame.clientWidth && this.draw()).observe(frame);
  }

  addControls() {
    const [first, end] = drawnLocations();
    const [from, to] = drawnTime();
    const go = (title, href) => element("a", {href}, title);
    const button = (text, label, click) => element("button", {title: label, "aria-label": label, click}, text);
    const isWhole = Boolean(data.timeline.sheets);
    const colour = element(
      "select",
      {id: "timeline-colour", change: () => this.change({byFunction: colour.selectedIndex > 0})},
      ["work, MPI, waiting", "function"].map((title) => element("option", {}, title)),
    );
    const toggle = (id) =>
      this.change({
        layers: new Set(LAYERS.map(([each]) => each).filter((each) => this.view.layers.has(each) !== (each === id))),
      });
    const findings = data.digest.findings
      .map(
        (finding, i) =>
          sceneOf(finding) && fill(go(`${i + 1}`, sceneAddress(sceneOf(finding))), {title: finding.title}, []),
      )
      .filter((link) => link);
    show(
      this.controls,
      go(data.digest.coverage.part ? "Whole part" : "Whole run", timelineAddress({from, to, top: first, bottom: end})),
      data.digest.steps && go("Main loop", timelineAddress({...mainTime(), top: first, bottom: end})),
      findings.length > 0 && element("span", {class: "group"}, faint("Finding"), findings),
      element(
        "span",
        {class: "group"},
        faint("Time"),
        button("+", "Zoom in (+, or the wheel)", () => this.zoom(0.5)),
        button("−", "Zoom out (-)", () => this.zoom(2)),
      ),
      end - first > 4 &&
        element(
          "span",
          {class: "group"},
          faint("Rows"),
          button("+", "Fewer rows (Shift+Up, or Shift and the wheel)", () => this.zoomRows(0.25)),
          button("−", "More rows (Shift+Down)", () => this.zoomRows(4)),
        ),
      isWhole && element("label", {class: "last"}, faint("Colour "), colour),
      isWhole &&
        LAYERS.map(([id, title]) =>
          element(
            "label",
            {},
            element("input", {type: "checkbox", id: `timeline-${id}`, change: () => toggle(id)}),
            ` ${title}`,
          ),
        ),
    );
  }

  followPointer() {
    const {canvas, plot} = this;
    const pointed = (event) => pointedAt(plot, event.offsetX, event.offsetY);
    let drag = null;
    offerTooltip(canvas, (event) => {
      const point = !drag && pointed(event);
      canvas.style.cursor = point && point.wait ? "pointer" : "";
      return point ? pointText(point, this.view) : "";
    });
    fill(
      canvas,
      {
        pointerdown: (event) => {
          if (event.button) return;
          drag = {x: event.offsetX, y: event.offsetY, view: this.view, hasMoved: false};
          canvas.setPointerCapture(event.pointerId);
        },
        pointermove: (event) => {
          if (!drag || (!drag.hasMoved && Math.hypot(event.offsetX - drag.x, event.offsetY - drag.y) < 4)) return;
          drag.hasMoved = true;
          this.pan(
            drag.view,
            (drag.x - event.offsetX) / plot.scale,
            Math.round((drag.y - event.offsetY) / plot.rowHeight),
          );
        },
        pointerup: (event) => {
          if (drag && !drag.hasMoved) this.choose(pointed(event));
          drag = null;
        },
        pointercancel: () => {
          drag = null;
        },
      },
      [],
    );
    canvas.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        const pixels = (delta) => delta * (event.deltaMode ? 30 : 1);
        const factor = Math.exp(Math.max(-1, Math.min(1, pixels(event.deltaY || event.deltaX) / 300)));
        if (event.shiftKey || event.offsetX < plot.left) this.zoomRows(factor, plot.locationAt(event.offsetY));
        else if (Math.abs(event.deltaX) > Math.abs(event.deltaY))
          this.pan(this.view, pixels(event.deltaX) / plot.scale, 0);
        else this.zoom(factor, plot.timeAt(event.offsetX));
      },
      {passive: false},
    );
  }

  press(event) {
    const {from, to, top, bottom} = this.view;
    const rows = Math.ceil((bottom - top) / 4);
    const action = {
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      ArrowLeft: () => this.pan(this.view, (from - to) / 4, 0),
      ArrowRight: () => this.pan(this.view, (to - from) / 4, 0),
      ArrowUp: () => (event.shiftKey ? this.zoomRows(0.5) : this.pan(this.view, 0, -rows)),
      ArrowDown: () => (event.shiftKey ? this.zoomRows(2) : this.pan(this.view, 0, rows)),
      Home: () => this.change({from: -Infinity, to: Infinity, top: -Infinity, bottom: Infinity}),
      Escape: () => this.change({wait: undefined}),
    }[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }

  zoom(factor, at = (this.view.from + this.view.to) / 2) {
    const {from, to} = this.view;
    this.change({from: at + (from - at) * factor, to: at + (to - at) * factor}, true);
  }

  zoomRows(factor, at = (this.view.top + this.view.bottom) / 2) {
    const {top, bottom} = this.view;
    const count = Math.max(1, (factor < 1 ? Math.floor : Math.ceil)((bottom - top) * factor));
    const first = Math.round(at - ((at - top) * count) / (bottom - top));
    this.change({top: first, bottom: first + count}, true);
  }

  pan({from, to, top, bottom}, time, rows) {
    this.change({from: from + time, to: to + time, top: top + rows, bottom: bottom + rows}, true);
  }

  // Brings the cause into sight, and moves no more than that takes.
  choose(point) {
    const {plot, view} = this;
    const wait = point && point.wait;
    byId("tooltip").hidden = true;
    if (!wait) return this.change({wait}, true);
    const {location, time} = wait.cause || {location: wait.location, time: wait.end};
    const length = wait.end - wait.begin;
    const isPlain = length * plot.scale >= 40 && time >= view.from && time <= view.to;
    const hasRow = plot.rowHeight >= 8 && location >= view.top && location < view.bottom;
    return this.change({
      wait,
      ...(isPlain ? {} : {from: Math.min(wait.begin, time) - 1.5 * length, to: Math.max(wait.end, time) + length / 2}),
      ...(hasRow ? {} : rowsAround(wait.location, location)),
    });
  }

  set(view) {
    const fit = (begin, end, limits, shortest) =>
      Number.isFinite(end - begin) ? fitRange(begin, end, limits, shortest) : limits;
    const [from, to] = fit(view.from, view.to, drawnTime(), Math.max(1e-7, 1e-11 * drawnTime()[1]));
    const [top, bottom] = fit(view.top, view.bottom, drawnLocations(), 1).map(Math.round);
    this.view = {...view, from, to, top, bottom};
    this.draw();
  }

  // Browsers refuse to change the address as often as a pointer moves.
  change(changes, refines = false) {
    this.set({...this.view, ...changes});
    clearTimeout(this.pending);
    const write = () => byId("timeline").hidden || remember("timeline", timelineSelection(this.view), {refines});
    if (refines && performance.now() - this.written < 400) {
      this.pending = setTimeout(write, 400);
      return;
    }
    this.written = performance.now();
    write();
  }

  open({from, to, rows = "", colour, hide = "", wait = ""}) {
    clearTimeout(this.pending);
    const [top, last] = rows.split("-").map((text) => parseInt(text, 10));
    const [location, begin] = wait.split("-").map(Number);
    const rowsOfWait = Number.isInteger(location) ? this.plot.sheets.map((sheet) => sheet.rowOf(location)) : [];
    this.set({
      ...(Number(to) > Number(from) ? {from: Number(from), to: Number(to)} : openingTime()),
      top: last >= top ? top : NaN,
      bottom: last + 1,
      byFunction: colour === "function" && Boolean(data.timeline.sheets),
      layers: new Set(LAYERS.map(([id]) => id).filter((id) => !hide.split("-").includes(id))),
      wait: rowsOfWait
        .flatMap((row) => (row ? row.waits : []))
        .find((each) => each.location === location && Math.abs(each.begin - begin) < 1e-9),
    });
    this.canvas.focus({preventScroll: true});
  }

  draw() {
    const {view, plot} = this;
    plot.draw(view, view.wait);
    const times = `${momentText(view.from, view)} s to ${momentText(view.to, view)} s`;
    this.canvas.setAttribute("aria-label", `Timeline of ${rowName(view.top, view.bottom)}, from ${times}`);
    if (data.timeline.sheets) {
      byId("timeline-colour").selectedIndex = Number(view.byFunction);
      for (const [id] of LAYERS) byId(`timeline-${id}`).checked = view.layers.has(id);
    }
    show(byId("timeline-legend"), timelineLegend(plot));
    show(
      byId("timeline-choice"),
      view.wait
        ? [`${waitText(view.wait)}.`, view.wait.cause && causeWords(plot, view.wait)]
        : faint(
            `The wheel zooms and dragging moves.${data.timeline.sheets ? " Point at a wait to see for whom, and click to go to its cause." : ""}`,
          ),
    );
    show(byId("timeline-detail"), detailNote(plot));
  }
}

function showTimeline(selection) {
  timelineView = timelineView || new TimelineView();
  timelineView.open(selection);
}
