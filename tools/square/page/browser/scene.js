// A finding's step as it was recorded, and as the replay has it with the first remedy.

const SCENE = {width: 900, title: 20, gap: 2, ratio: 2};

function sceneOf(finding) {
  return ((data.timeline || {}).scenes || [])[finding.scene];
}

function sceneAddress(scene) {
  const margin = (scene.end - scene.begin) / 5;
  return timelineAddress({
    from: timelineClock(Math.max(0, scene.begin - margin)),
    to: timelineClock(scene.end + margin),
    ...rowsAround(scene.location, scene.cause_location),
  });
}

function stepPicture(index) {
  const scene = sceneOf(data.digest.findings[index]);
  if (!scene || !scene.recorded) return null;
  const {width, title, gap, ratio} = SCENE;
  const clock = (ticks) => ticks / data.timeline.ticks_per_second;
  const [before, after] = [scene.end - scene.begin, scene.replayed_ticks].map(clock);
  const sheets = [scene.recorded, scene.replayed].map((stored) => readSheet(stored, clock));
  const locations = [...sheets[0].contents.rows.keys()];
  const lane = locations.length > 4 ? 16 : 22;
  const block = title + lane * locations.length + 4;
  const length = Math.max(...sheets.map((sheet) => sheet.end));
  const subject = "step" in scene ? `Step ${stepNumber(scene.step)}` : `From ${seconds(timelineClock(scene.begin))}`;
  const titles = [`${subject} as recorded: ${seconds(before)}`, `Replayed with the remedy: ${seconds(after)}`];

  const canvas = element("canvas", {class: "scene", role: "img", "aria-label": titles.join(". ")});
  const context = prepareCanvas(canvas, width, 2 * block, ratio);
  const left = 16 + Math.ceil(Math.max(...locations.map((each) => context.measureText(rowName(each)).width)) / ratio);
  const painter = new StripPainter(context, ratio, false);
  const write = (text, x, y, colour) => {
    context.fillStyle = cssColour(colour);
    context.fillText(text, x * ratio, y * ratio);
  };
  const strips = sheets.map((sheet, half) => {
    write(titles[half], left, half * block + title / 2, "--ink");
    return locations.map((location, i) => {
      const top = half * block + title + i * lane;
      const strip = new Strip(0, length, (width - left) * ratio);
      strip.add(sheet, sheet.rowsOf(location, location + 1) || []);
      write(rowName(location), 0, top + (lane - gap) / 2, "--faint");
      painter.paint(strip, left * ratio, top * ratio, (lane - gap) * ratio);
      return strip;
    });
  });
  offerTooltip(canvas, (event) => {
    const [x, y] = [event.offsetX, event.offsetY].map((offset) => (offset * width) / canvas.clientWidth);
    const row = Math.floor(((y % block) - title) / lane);
    const strip = (strips[Math.floor(y / block)] || [])[row];
    const pixel = Math.floor((x - left) * ratio);
    return strip && strip.cnodes[pixel] >= 0
      ? `${rowName(locations[row])} in ${regionAt(strip.cnodes[pixel]).name}: ${sharesText(strip.sharesAt(pixel))}`
      : "";
  });
  const isShown = (k) =>
    sheets.some((sheet) =>
      [...sheet.contents.rows.values()].some((row) => row.shares.some((share, i) => share && i % SHARES === k)),
    );
  return [
    canvas,
    element(
      "p",
      {class: "legend"},
      ACTIVITY_NAMES.map((name, k) => isShown(k) && legendKey(`var(${ACTIVITY_COLOURS[k]})`, name)),
      element("a", {href: sceneAddress(scene)}, "Show it in the timeline"),
    ),
  ];
}
