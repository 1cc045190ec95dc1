// Each store's selection table and its heatmap of layers × heads.

const MEASURES = {
  f1: { name: "F1", text: (value) => value.toFixed(2) },
  silver: { name: "Agreement with the teacher", text: (value) => value.toFixed(2) },
  das: { name: "DAS", text: (value) => value.toFixed(4) },
  last: { name: "LAST's links", text: (value) => `${(value < 100 ? Math.min(value, 99.9) : value).toFixed(1)}%` },
};
const MARKS = { global: "G", silver: "S", labelled: "L", oracle: "O" };
const TERMS = {
  last: "LAST is the baseline that hangs each unit from the one before it.",
  das: "DAS is the mean attention on a tree's links: the global head has the highest over all dialogues, and the local one within each.",
  gold: "Gold links are those that people labelled.",
  f1: "F1 says from 0 to 100 how well links agree with those that people labelled.",
};
const panels = []; // for each store, the elements that change

function buildHeads() {
  const [first] = contents.stores;
  const measures = Object.keys(first.measures).map((measure) =>
    radio("measure", measure, () => change({ measure }), MEASURES[measure].name),
  );
  fill(byId("measures"), measures).querySelector(`[value=${view.measure}]`).checked = true;
  fill(byId("stores"), contents.stores.map(buildPanel));
  const marks = Object.keys(first.chosen).map((selector) => `${MARKS[selector]} ${selector}`);
  write("marks", [...marks, ...(first.measures.f1 ? ["• F1 above LAST's"] : []), "= only copies LAST"].join(" · "));
  write("heading", first.heading);
  const { last, das, gold, f1 } = TERMS;
  write("terms", [last, das, gold, f1, ...first.notes, "Layers, heads and units count from 0."].join(" "));
}

const copiesLast = (store, lane) => store.measures.last[lane] === 100;

function buildPanel(store, number) {
  const panel = (panels[number] = { buttons: [], readout: html("p", { class: "readout" }) });
  const title = html("h3", {}, store.name, " ", html("span", { class: "quiet" }, `${store.model} · ${store.reading}`));
  return html(
    "div",
    { class: "store" },
    html("div", {}, title, buildTable(store, number, panel)),
    html("div", {}, buildHeatmap(store, number, panel), panel.readout),
  );
}

function buildTable(store, number, panel) {
  const {
    rows: [names, ...rows],
    align,
    selectors,
  } = store.table;
  const row = (tag, cells) =>
    html(
      "tr",
      {},
      cells.map((cell, column) => html(tag, align[column] === ">" ? { class: "right" } : {}, cell)),
    );
  const body = rows.map(([label, ...cells], index) => {
    const head = selectors[index] === "local" ? "local" : store.chosen[selectors[index]];
    if (head === undefined) return row("td", [label, ...cells]);
    const chooser = button(() => chooseHead(number, head), label);
    panel.buttons.push({ chooser, head });
    return row("td", [chooser, ...cells]);
  });
  return html("table", { class: "selection" }, html("thead", {}, row("th", names)), html("tbody", {}, body));
}

function buildHeatmap(store, number, panel) {
  const { layers, heads } = store;
  const keydown = (event) => {
    const step = {
      ArrowLeft: [0, -1],
      ArrowRight: [0, 1],
      ArrowUp: [-1, 0],
      ArrowDown: [1, 0],
      Enter: [0, 0],
      " ": [0, 0],
    }[event.key];
    if (!step) return;
    event.preventDefault();
    const from = panel.cells.indexOf(event.target);
    const lane =
      clamp(Math.floor(from / heads) + step[0], 0, layers.length - 1) * heads +
      clamp((from % heads) + step[1], 0, heads - 1);
    chooseHead(number, lane);
    panel.cells[lane].focus();
  };
  panel.cells = range(0, layers.length * heads).map((lane) => {
    const marks = Object.keys(store.chosen).filter((selector) => store.chosen[selector] === lane);
    const above = store.measures.f1?.[lane] > store.last;
    const cell = html(
      "td",
      { "data-head": headName(store, lane), title: describeHead(store, lane), click: () => chooseHead(number, lane) },
      marks.map((selector) => MARKS[selector]).join("") || (above && "•") || (copiesLast(store, lane) && "="),
    );
    cell.setAttribute("aria-label", [cell.title, ...marks].join(", "));
    cell.style.height = `${clamp(220 / layers.length, 10, 30)}px`;
    return cell;
  });
  return html(
    "table",
    { class: "heatmap", role: "grid", "aria-label": `The heads of ${store.name}`, keydown },
    html(
      "tr",
      {},
      html("th", {}, "head"),
      range(0, heads).map((head) => html("th", { scope: "col" }, head)),
    ),
    layers.map((layer, row) =>
      html(
        "tr",
        {},
        html("th", { scope: "row" }, row ? layer : `layer ${layer}`),
        panel.cells.slice(row * heads, (row + 1) * heads),
      ),
    ),
  );
}

function describeHead(store, lane) {
  const figures = Object.entries(store.measures).map(([measure, values]) => {
    const { name, text } = MEASURES[measure];
    return `${name} ${text(values[lane])}${measure === "f1" ? ` (LAST ${text(store.last)})` : ""}`;
  });
  return `Head ${headName(store, lane)} · ${figures.join(" · ")}${copiesLast(store, lane) ? ": it only copies LAST" : ""}`;
}

const chooseHead = (store, head) => change({ store, head, source: "head" });

// One scale for all stores, so that their colours compare.
function paintHeads() {
  const last = view.measure === "f1" ? [contents.stores[0].last] : [];
  const values = [...last, ...contents.stores.flatMap((store) => store.measures[view.measure])];
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const share = (value) => (value - least) / (most - least || 1);
  contents.stores.forEach((store, number) => {
    panels[number].cells.forEach((cell, lane) => {
      const place = share(store.measures[view.measure][lane]);
      Object.assign(cell.style, { background: shade(VIRIDIS, place), color: place < 0.45 ? "white" : "black" });
    });
  });
  const { text } = MEASURES[view.measure];
  const ramp = html("div", { class: "ramp" });
  ramp.style.background = `linear-gradient(to right, ${VIRIDIS.map((colour) => `rgb(${colour})`)})`;
  for (const value of last) ramp.appendChild(html("span")).style.left = `${100 * share(value)}%`;
  fill(byId("scale"), [
    text(least),
    ramp,
    text(most),
    last.map((value) => html("span", { class: "quiet" }, `| LAST ${text(value)}`)),
  ]);
}

function showChosenHead() {
  panels.forEach(({ cells, buttons, readout }, number) => {
    const here = number === view.store;
    // Tab stops at one of the cells, and the arrow keys move among them.
    cells.forEach((cell, lane) => {
      cell.tabIndex = lane === (here ? currentLane() : 0) ? 0 : -1;
      cell.setAttribute("aria-selected", here && lane === currentLane());
    });
    for (const { chooser, head } of buttons) chooser.setAttribute("aria-pressed", here && head === view.head);
    readout.textContent = here ? describeHead(currentStore(), currentLane()) : "Click a head to see its trees.";
  });
}

const showHeatmaps = cached(() => [view.measure], paintHeads);
const showChoiceOfHead = cached(() => [view.store, view.head, currentLane()], showChosenHead);
