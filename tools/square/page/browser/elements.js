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

// Numbers read as in the listing (words.c). printf rounds an exact half to the even digit, and toFixed does not.
function fixed(value, digits) {
  const isHalf = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  return (isHalf ? (2 * Math.round((value * 10 ** digits) / 2)) / 10 ** digits : value).toFixed(digits);
}

function threeDigits(value) {
  const size = Math.abs(value);
  return fixed(value, size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2);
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
  return size >= 0.9995e-3 ? `${threeDigits(value * 1e3)} ms` : `${threeDigits(value * 1e6)} us`;
}

function amount(value, unit) {
  const size = Math.abs(value);
  if (unit === "sec") return seconds(value);
  if (unit === "bytes")
    return size < 999.5 ? `${fixed(value, 0)} B` : scaled(value, ["", "kB", "MB", "GB", "TB", "PB"]);
  if (size >= 1e7) return scaled(value, ["", "k", "M", "G", "T", "P"]);
  return size < 1000 && !Number.isInteger(value) ? threeDigits(value) : fixed(value, 0);
}

function percent(fraction) {
  const size = Math.abs(fraction);
  if (fraction > 1e-9 && fraction < 0.0005) return "<0.1 %";
  return size < 0.0005 ? "0 %" : `${fixed(100 * fraction, size < 0.0995 ? 1 : 0)} %`;
}

function counted(count, noun) {
  return `${amount(count, "")} ${noun}${count === 1 ? "" : "s"}`;
}

function rankList(ranges) {
  const size = (ranges || []).reduce((sum, [first, last]) => sum + last - first + 1, 0);
  if (!size) return "no rank";
  const parts = ranges.slice(0, 4).map(([first, last]) => (first === last ? `${first}` : `${first}-${last}`));
  if (ranges.length > parts.length) return `${size} ranks (${parts.join(", ")}, ...)`;
  return `${size === 1 ? "rank" : "ranks"} ${parts.join(", ")}`;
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
