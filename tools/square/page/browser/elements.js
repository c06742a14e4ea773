// Building the document, and numbers in words. Text from a report only ever becomes a text node.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child));
  return node;
}

function element(tag, attributes, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function shape(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function byId(id) {
  return document.getElementById(id);
}

function show(parent, ...children) {
  parent.textContent = "";
  fill(parent, {}, children);
}

function faint(text) {
  return element("span", {class: "faint"}, text);
}

function card(title, aside, ...children) {
  return element("section", {class: "card"}, element("h2", {}, element("span", {}, title), aside), children);
}

// Headings that end in "#" belong to columns of numbers.
function table(headings, rows) {
  const style = (column) => (headings[column].endsWith("#") ? {class: "number"} : {});
  return element(
    "table",
    {},
    element(
      "tr",
      {},
      headings.map((heading, column) => element("th", style(column), heading.replace(/#$/, ""))),
    ),
    rows.map((row) =>
      element(
        "tr",
        {},
        row.map((cell, column) => element("td", style(column), cell)),
      ),
    ),
  );
}

function offerTooltip(node, textAt) {
  const tooltip = byId("tooltip");
  node.addEventListener("mousemove", (event) => {
    tooltip.textContent = textAt(event);
    tooltip.hidden = !tooltip.textContent;
    tooltip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 8))}px`;
    tooltip.style.top = `${event.clientY - tooltip.offsetHeight - 8}px`;
  });
  node.addEventListener("mouseleave", () => {
    tooltip.hidden = true;
  });
  return node;
}

function threeDigits(value) {
  const size = Math.abs(value);
  return value.toFixed(size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
}

function scaled(value, units) {
  let step = 0;
  for (; step + 1 < units.length && Math.abs(value) >= 999.5; step++) value /= 1000;
  return `${threeDigits(value)} ${units[step]}`;
}

function seconds(value) {
  const size = Math.abs(value);
  if (size < 5e-9) return "0 s";
  if (size >= 0.09995) return `${threeDigits(value)} s`;
  return size >= 0.9995e-3 ? `${threeDigits(value * 1e3)} ms` : `${threeDigits(value * 1e6)} µs`;
}

function amount(value, unit) {
  const size = Math.abs(value);
  if (unit === "sec") return seconds(value);
  if (unit === "bytes")
    return size < 999.5 ? `${Math.round(value)} B` : scaled(value, ["", "kB", "MB", "GB", "TB", "PB"]);
  if (size >= 1e7) return scaled(value, ["", "k", "M", "G", "T", "P"]);
  return String(size < 1000 ? Number(value.toPrecision(4)) : Math.round(value));
}

function percent(fraction) {
  const size = Math.abs(fraction);
  return size < 0.0005 ? "0 %" : `${(100 * fraction).toFixed(size < 0.0995 ? 1 : 0)} %`;
}

function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

function rankList(ranges) {
  const parts = (ranges || []).map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`));
  const noun = parts.length === 1 && !parts[0].includes("-") ? "rank" : "ranks";
  return `${noun} ${parts.slice(0, 12).join(", ")}${parts.length > 12 ? ", …" : ""}`;
}

// A C++ name without its parameters and outer namespaces.
function briefName(name) {
  return name
    .replace(/(\w)\(.*/, "$1")
    .split("::")
    .slice(-2)
    .join("::");
}

function place(file, line) {
  return (file || "").split("/").pop() + (file && line > 0 ? `:${line}` : "");
}
