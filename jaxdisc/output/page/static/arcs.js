// The links of the rows in sight, as arcs in their margin.

function arc({ x, y, kind }, end, middle) {
  const side = Math.sign(y - x); // an arc leaves a unit on one side of its middle and arrives on the other
  const from = middle(x) + 3 * side;
  const to = middle(y) - 3 * side;
  const distance = Math.abs(messageRows.indexOf(y) - messageRows.indexOf(x));
  const left = (end - 12) * distance ** -0.45;
  const turn = side * Math.min(Math.abs(to - from) / 2, 30);
  const path = `M${end} ${from}Q${left} ${from} ${left} ${from + turn}V${to - turn}Q${left} ${to} ${end - 4} ${to}`;
  const group = svg(
    "g",
    { class: kind, "data-link": `${numberOf(x)}-${numberOf(y)}` },
    svg("path", { class: "arc", d: path }),
    svg("path", { class: "tip", d: `M${end} ${to}l-6 -3v6z` }),
  );
  if (view.tab === "heads") return group;
  group.classList.toggle("picked", x === view.unit || y === view.unit);
  return tint(group, threadOfUnit()[y]);
}

function drawArcs() {
  const { elements, list } = messageRows;
  const top = list.offsetTop;
  const end = byId("arcs").clientWidth - 2;
  const height = list.offsetHeight;
  const middles = new Map([...elements].map(([unit, row]) => [unit, row.offsetTop + row.children[1].offsetTop + 10]));
  const middle = (unit) => middles.get(unit) ?? clamp(messageRows.topOf(unit) - top, -100, height + 100);

  const links = new Set([...elements.keys()].flatMap((unit) => [...drawnLinks()[unit], ...outgoingLinks()[unit]]));
  const shown = [...links].filter(({ x, y }) => messageRows.indexOf(x) >= 0 && messageRows.indexOf(y) >= 0);
  Object.assign(byId("arcs").style, { top: `${top}px`, height: `${height}px` });
  fill(
    byId("arcs"),
    shown.map((link) => arc(link, end, middle)),
  );
}
