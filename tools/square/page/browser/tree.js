// A tree with a value on each row, worked by mouse or keyboard. Only the rows in sight exist in the document.

const ROW_HEIGHT = 22;
const DEEPEST_INDENT = 40;

class Tree {
  // describe(id, open) gives {label, note, text, level, marked}. changed() follows a new selection, and a fold of it.
  constructor(container, describe, changed) {
    Object.assign(this, {container, describe, changed, sheet: element("div", {}), hides: () => false});
    fill(
      container,
      {class: "tree", role: "tree", tabindex: 0, scroll: () => this.paint(), keydown: (event) => this.press(event)},
      [this.sheet],
    );
    // Rows are replaced on each change, so the second click of a double click meets another element.
    this.sheet.addEventListener("mousedown", (event) => {
      const row = event.target.closest(".row");
      if (!row) return;
      event.preventDefault();
      container.focus({preventScroll: true});
      if (event.target.matches(".fold") || event.detail === 2) this.toggle(Number(row.dataset.id));
      else this.select(Number(row.dataset.id));
    });
    new ResizeObserver(() => this.paint()).observe(container);
  }

  plant(nodes, open) {
    Object.assign(this, {nodes, open: new Set(open), selected: nodes.roots[0]});
    this.layOut();
  }

  childrenOf(id) {
    return this.nodes.children[id].filter((child) => !this.hides(child));
  }

  isOpen(id) {
    return this.open.has(id) && this.childrenOf(id).length > 0;
  }

  layOut() {
    this.rows = [];
    const pending = this.nodes.roots
      .filter((id) => !this.hides(id))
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
    const first = Math.max(0, Math.floor(this.container.scrollTop / ROW_HEIGHT) - 5);
    const inSight = this.rows.slice(first, first + Math.ceil(this.container.clientHeight / ROW_HEIGHT) + 10);
    show(
      this.sheet,
      inSight.map(([id, depth], i) => {
        const {label, note, text, level, marked} = this.describe(id, this.isOpen(id));
        const folds = this.childrenOf(id).length > 0;
        const row = element(
          "div",
          {
            class: "row",
            role: "treeitem",
            "data-id": id,
            "aria-level": depth + 1,
            "aria-selected": id === this.selected,
            style: `top: ${(first + i) * ROW_HEIGHT}px`,
          },
          element("span", {class: "value"}, text),
          element(
            "span",
            {class: "fold", style: `margin-left: ${12 * Math.min(depth, DEEPEST_INDENT)}px`},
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

  // Opens what is above an entry, and folds the entry itself so that it shows its inclusive value.
  reveal(id) {
    for (let above = this.nodes.parents[id]; above >= 0; above = this.nodes.parents[above]) this.open.add(above);
    this.open.delete(id);
    this.layOut();
    this.selected = id;
    this.container.scrollTop = this.position() * ROW_HEIGHT - this.container.clientHeight / 2;
    this.changed();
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
    if (!action || !this.rows.length) return;
    event.preventDefault();
    action();
  }
}
