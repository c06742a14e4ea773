// A tree with a value on each row, worked by mouse or keyboard. Only the rows in sight exist in the document.

const ROW_HEIGHT = 22;
const DEEPEST_INDENT = 40;

// Such keys belong to the browser, as Alt+Left does.
function hasCommandKey(event) {
  return event.altKey || event.ctrlKey || event.metaKey;
}

class Tree {
  // describe(id, open) gives {label, note, text, level, marked, selected}. changed() follows each selection and fold
  // by the user, and settled(refines) the last of a key that is held, as browsers limit how fast addresses may change.
  constructor(container, describe, changed, settled) {
    Object.assign(this, {container, describe, changed, settled, sheet: element("div", {}), hides: () => false});
    fill(
      container,
      {
        class: "tree",
        role: "tree",
        tabindex: 0,
        scroll: () => this.paint(),
        keydown: (event) => this.press(event),
        keyup: () => this.isKeyHeld && this.release(),
      },
      [this.sheet],
    );
    // Rows are replaced on each change, so the second click of a double click meets another element.
    this.sheet.addEventListener("mousedown", (event) => {
      const row = event.target.closest(".row");
      if (!row || event.button > 0) return;
      event.preventDefault();
      getSelection().removeAllRanges();
      container.focus({preventScroll: true});
      const folds = event.target.matches(".fold") || event.detail === 2;
      if (folds) this.toggle(Number(row.dataset.id));
      else this.select(Number(row.dataset.id));
      settled(folds);
    });
    document.addEventListener("copy", (event) => {
      if (document.activeElement !== container || !getSelection().isCollapsed) return;
      event.clipboardData.setData("text/plain", describe(this.selected, false).label);
      event.preventDefault();
    });
    new ResizeObserver(() => this.paint()).observe(container);
  }

  // layOut() or reveal() must follow.
  plant(nodes, open) {
    Object.assign(this, {nodes, open: new Set(open), selected: nodes.roots[0], rows: [], lineage: new Set()});
  }

  // The way to the selected entry is never hidden.
  shows(id) {
    return this.lineage.has(id) || !this.hides(id);
  }

  childrenOf(id) {
    return this.nodes.children[id].filter((child) => this.shows(child));
  }

  isOpen(id) {
    return this.open.has(id) && this.nodes.children[id].some((child) => this.shows(child));
  }

  layOut() {
    this.rows = [];
    this.lineage = new Set();
    for (let id = this.selected; id >= 0; id = this.nodes.parents[id]) this.lineage.add(id);
    const pending = this.nodes.roots
      .filter((id) => this.shows(id))
      .map((id) => [id, 0])
      .reverse();
    while (pending.length) {
      const [id, depth] = pending.pop();
      this.rows.push([id, depth]);
      if (this.open.has(id)) for (const child of this.childrenOf(id).reverse()) pending.push([child, depth + 1]);
    }
    this.sheet.style.height = `${this.rows.length * ROW_HEIGHT}px`;
  }

  paint() {
    const first = isPrinting ? 0 : Math.max(0, Math.floor(this.container.scrollTop / ROW_HEIGHT) - 5);
    const count = isPrinting ? Infinity : Math.ceil(this.container.clientHeight / ROW_HEIGHT) + 10;
    const inSight = this.rows.slice(first, first + count);
    show(
      this.sheet,
      inSight.map(([id, depth], i) => {
        const {label, note, text, level, marked, selected = id === this.selected} = this.describe(id, this.isOpen(id));
        const folds = this.childrenOf(id).length > 0;
        const indent = 12 * Math.min(depth, DEEPEST_INDENT);
        const row = element(
          "div",
          {
            class: "row",
            role: "treeitem",
            "data-id": id,
            "aria-level": depth + 1,
            "aria-selected": selected,
            title: note ? `${label}  ${note}` : label,
            style: `top: ${(first + i) * ROW_HEIGHT}px; min-width: calc(${indent}px + 18em)`,
          },
          element("span", {class: "value"}, text),
          element(
            "span",
            {class: "fold", style: `margin-left: ${indent}px`},
            folds && (this.isOpen(id) ? "▾" : "▸"),
          ),
          element("span", {
            class: "swatch",
            style: `background: ${heatColour(Math.sign(level) * Math.sqrt(Math.abs(level)))}`,
          }),
          element("span", {class: marked ? "label match" : "label"}, label),
          note && faint(note),
        );
        return folds ? fill(row, {"aria-expanded": this.isOpen(id)}, []) : row;
      }),
    );
  }

  position() {
    return this.rows.findIndex(([id]) => id === this.selected);
  }

  select(id) {
    this.selected = id;
    const top = this.position() * ROW_HEIGHT;
    const view = this.container;
    view.scrollTop = Math.min(top, Math.max(view.scrollTop, top + ROW_HEIGHT - view.clientHeight));
    this.changed();
  }

  // Opens what is above an entry, and opens or folds the entry itself. layOut() or reveal() must follow.
  expose(id, open) {
    for (let above = this.nodes.parents[id]; above >= 0; above = this.nodes.parents[above]) this.open.add(above);
    this.open[open ? "add" : "delete"](id);
  }

  // Selects an entry and brings it into sight, with no call of changed().
  reveal(id, open) {
    this.expose(id, open);
    this.selected = id;
    this.layOut();
    const top = this.position() * ROW_HEIGHT;
    const view = this.container;
    if (top < view.scrollTop || top + ROW_HEIGHT > view.scrollTop + view.clientHeight)
      view.scrollTop = top - view.clientHeight / 2;
  }

  toggle(id) {
    if (!this.open.delete(id)) this.open.add(id);
    this.layOut();
    if (this.position() < 0) this.selected = id;
    this.changed();
  }

  press(event) {
    const id = this.selected;
    const page = Math.floor(this.container.clientHeight / ROW_HEIGHT);
    const move = (steps) =>
      this.select(this.rows[Math.max(0, Math.min(this.rows.length - 1, this.position() + steps))][0]);
    const action = {
      ArrowDown: () => move(1),
      ArrowUp: () => move(-1),
      PageDown: () => move(page),
      PageUp: () => move(-page),
      Home: () => move(-Infinity),
      End: () => move(Infinity),
      Enter: () => this.toggle(id),
      ArrowRight: () => this.childrenOf(id).length && (this.isOpen(id) ? move(1) : this.toggle(id)),
      ArrowLeft: () =>
        this.isOpen(id) ? this.toggle(id) : this.nodes.parents[id] >= 0 && this.select(this.nodes.parents[id]),
    }[event.key];
    if (!action || hasCommandKey(event)) return;
    event.preventDefault();
    action();
    if (event.repeat) this.isKeyHeld = true;
    else this.release();
  }

  release() {
    this.isKeyHeld = false;
    this.settled(true);
  }
}
