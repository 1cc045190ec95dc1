// A scrolling list that holds only the rows in sight. A row's height is a guess until it has been drawn.

const BEYOND = 120; // pixels drawn above and below what is in sight

class Rows {
  items = []; // ascending numbers, one for each row
  elements = new Map(); // by item, of the rows that are drawn
  #heights = new Map(); // by item, as last measured
  #tops = [0];
  #drawnAt = 0;

  // `guess(item)` is a height, `make(item)` a row, and `paint(row, item)` brings one up to date.
  constructor(scroller, { guess, make, paint, drawn = () => {} }) {
    Object.assign(this, { scroller, guess, make, paint, drawn });
    this.list = scroller.querySelector("ol");
    scroller.addEventListener("scroll", () => scroller.scrollTop !== this.#drawnAt && this.draw());
    new ResizeObserver(() => this.draw()).observe(scroller);
  }

  // The items now stand for other things.
  forget() {
    this.#heights.clear();
    this.elements.clear();
    this.list.replaceChildren();
    this.scroller.scrollTop = 0;
  }

  setItems(items) {
    this.items = items;
    this.#layOut();
  }

  // -1 for an item that has no row.
  indexOf(item) {
    const index = rank(this.items, item);
    return this.items[index] === item ? index : -1;
  }

  topOf(item) {
    return this.#tops[rank(this.items, item)];
  }

  get topItem() {
    return this.items[this.#indexAt(this.scroller.scrollTop)];
  }

  scrollTo(item) {
    this.scroller.scrollTop = this.topOf(item);
    this.draw();
  }

  // The least scrolling that shows a near row with its neighbours. A far one is put in the middle.
  reveal(item, inMiddle = false) {
    const index = this.indexOf(item);
    if (index < 0) return this.draw();
    const { clientHeight, scrollTop } = this.scroller;
    const far = this.#tops[index + 1] < scrollTop - BEYOND || this.#tops[index] > scrollTop + clientHeight + BEYOND;
    // Drawing corrects the guessed heights, which may move the row.
    for (let round = 0; round < 3; round++) {
      const top = this.#tops[index];
      const spare = Math.max(0, clientHeight - (this.#tops[index + 1] - top));
      const margin = far || inMiddle ? spare / 2 : Math.min(28, spare / 2);
      const before = this.scroller.scrollTop;
      this.scroller.scrollTop = clamp(before, top - spare + margin, top - margin);
      if (round && this.scroller.scrollTop === before) break;
      this.draw();
    }
  }

  // The items whose rows the reader can see whole, or that fill the list.
  inSight() {
    const box = this.scroller.getBoundingClientRect();
    const top = Math.max(box.top, 0);
    const bottom = Math.min(box.bottom, innerHeight);
    const seen = ([, row]) => {
      const own = row.getBoundingClientRect();
      return Math.min(own.bottom, bottom) - Math.max(own.top, top) >= Math.min(own.height, 0.8 * box.height) - 2;
    };
    return [...this.elements].filter(seen).map(([item]) => item);
  }

  draw() {
    if (!this.scroller.clientHeight) return;
    for (let round = 0; round < 4; round++) {
      const { scrollTop, clientHeight } = this.scroller;
      const anchor = this.#indexAt(scrollTop);
      const within = scrollTop - this.#tops[anchor];
      const first = this.#indexAt(scrollTop - BEYOND);
      const stop = this.#indexAt(scrollTop + clientHeight + BEYOND) + 1;
      this.#place(this.items.slice(first, stop), round === 0);
      const moved = this.#measure();
      if (moved) this.#layOut();
      this.list.style.top = `${this.#tops[first]}px`;
      if (!moved) break;
      // The row at the top stays where it is, whatever the heights above it turned out to be.
      if (this.#tops[anchor] + within !== scrollTop) this.scroller.scrollTop = this.#tops[anchor] + within;
    }
    this.#drawnAt = this.scroller.scrollTop;
    this.drawn();
  }

  #indexAt(offset) {
    return clamp(rank(this.#tops, offset + 1) - 1, 0, Math.max(0, this.items.length - 1));
  }

  #layOut() {
    this.#tops = new Float64Array(this.items.length + 1);
    this.items.forEach((item, index) => {
      this.#tops[index + 1] = this.#tops[index] + (this.#heights.get(item) ?? this.guess(item));
    });
    this.list.parentNode.style.height = `${this.#tops.at(-1)}px`;
  }

  // Rows that stay are not made again, so text that is selected in them stays selected.
  #place(items, repaint) {
    const old = this.elements;
    this.elements = new Map(items.map((item) => [item, old.get(item) ?? this.make(item)]));
    for (const [item, row] of old) if (!this.elements.has(item)) row.remove();
    let next = this.list.firstChild;
    for (const [item, row] of this.elements) {
      if (repaint || !old.has(item)) this.paint(row, item);
      if (row === next) next = row.nextSibling;
      else this.list.insertBefore(row, next);
    }
  }

  // Whether any row differs from the height that it was laid out with.
  #measure() {
    let moved = false;
    for (const [item, row] of this.elements) {
      moved ||= row.offsetHeight !== (this.#heights.get(item) ?? this.guess(item));
      this.#heights.set(item, row.offsetHeight);
    }
    return moved;
  }
}
