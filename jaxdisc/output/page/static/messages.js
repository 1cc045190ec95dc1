// The dialogue's messages, and what is said beside each of its links.

const UNSURE = 0.5;
const SIGNS = { correct: "✓", false: "✗", missed: "○", predicted: "→", yours: "✎", given: "↰", guessed: "↰" };
const CLOCK = /^(.*?)[\s,T]*(\d{1,2}:\d{2}(?::\d{2})?)(?:[.,]\d+)?(\s?[AP]\.?M\.?)?/i;

const excerpt = (text) => (text.length > 200 ? `${text.slice(0, 200).toWellFormed()}…` : text);

// A row shows the clock, and the day only where it changes.
function clockAndDay(unit) {
  const time = timeOf(unit);
  const [, day, clock, half] = time.match(CLOCK) ?? [];
  return clock ? { day, clock: clock + (half ?? "") } : { day: time, clock: "" };
}

// A message on one line, where another refers to it.
function quotation(unit) {
  const { speaker, text } = currentUnits()[unit];
  return [
    span("number", `#${numberOf(unit)}`),
    " ",
    html("bdi", { class: "speaker" }, speaker),
    " ",
    html("bdi", {}, excerpt(text)),
  ];
}

function judgedNote({ x, kind, type, gold, confidence }) {
  const parts = [
    `${SIGNS[kind]} from ${x}`,
    type,
    gold && gold !== type && `(gold: ${gold})`,
    confidence !== undefined && `· ${percent(confidence)}`,
  ];
  return html("bdi", { class: kind, title: `${kind} link from unit ${x}` }, parts.filter(Boolean).join(" "));
}

function replyNote({ x, kind, type, confidence }) {
  const parts = [`${SIGNS[kind]} #${numberOf(x)}`, type && plainType(type), kind === "given" && "given"];
  if (kind === "guessed") parts.push(percent(confidence));
  const look = { class: confidence < UNSURE ? `${kind} unsure` : kind, title: `Replies to #${numberOf(x)}` };
  return html("bdi", look, parts.filter(Boolean).join(" · "));
}

function notesOf(unit) {
  const { labels, gold, notices } = currentDialogue();
  const links = drawnLinks()[unit];
  const own = labels.own.has(unit);
  if (view.tab === "heads") return [links.map(judgedNote), own && span("yours", "✎ your label")];

  const thread = threadOfUnit()[unit];
  const labelling = view.tab === "label";
  const starts = own ? span("yours", "✎ starts a thread") : span("", `starts a thread${gold[unit] ? " · given" : ""}`);
  return [
    labels.choices.has(unit) && span("flag", CHOICES[labels.choices.get(unit).kind].flag),
    !labelling && openQuestions().has(unit) && span("flag", "open question"),
    links.map(replyNote),
    !links.length && (own || labelling) && starts,
    (thread.units.length > 1 || !notices.has(unit)) && threadBadge(thread),
  ];
}

function makeMessage(unit) {
  const row = html(
    "li",
    { id: `unit-${numberOf(unit)}`, role: "option", click: (event) => clickUnit(unit, event) },
    span("day"),
    span("number", numberOf(unit)),
    span("time", clockAndDay(unit).clock),
    span("body"),
    span("notes"),
  );
  row.classList.toggle("notice", currentDialogue().notices.has(unit));
  row.painted = {};
  return row;
}

function paintMessage(row, unit) {
  const [day, , , body, notes] = row.children;
  const { painted } = row;
  const links = drawnLinks();
  const match = matchWithin(unit);
  if (painted.query !== view.query || painted.match !== match) {
    const { speaker, text } = currentUnits()[unit];
    const inSpeaker = view.query ? countIn(folded(speaker), view.query) : 0;
    fill(body, [
      html("bdi", { class: "speaker" }, marked(speaker, match)),
      " ",
      html("bdi", { class: "text" }, marked(text, match - inSpeaker)),
    ]);
  }
  if (painted.links !== links) {
    fill(notes, notesOf(unit));
    tint(row, view.tab === "heads" ? null : threadOfUnit()[unit]);
  }
  if (painted.items !== messageRows.items) {
    const index = messageRows.indexOf(unit);
    const today = clockAndDay(unit).day;
    const before = messageRows.items.slice(Math.max(0, index - 20), index).findLast(timeOf); // notices may have none
    day.textContent = before !== undefined && clockAndDay(before).day === today ? "" : today;
    row.setAttribute("aria-posinset", index + 1);
    row.setAttribute("aria-setsize", messageRows.items.length);
  }
  row.painted = { query: view.query, match, links, items: messageRows.items };

  const picking = view.tab !== "heads";
  row.setAttribute("aria-selected", unit === view.unit);
  row.classList.toggle("parent", picking && links[view.unit].some(({ x }) => x === unit));
  row.classList.toggle("reply", picking && links[unit].some(({ x }) => x === view.unit));
  row.classList.toggle("linking", unit === view.linking);
  row.classList.toggle("later", view.linking !== null && unit > view.linking);
}

const messageRows = new Rows(byId("units"), {
  guess: (unit) => 24 + 20 * Math.floor(currentUnits()[unit].text.length / 90),
  make: makeMessage,
  paint: paintMessage,
  drawn: drawArcs,
});

const focusMessages = () => byId("units").focus({ preventScroll: true });

function clickUnit(unit, event) {
  if (view.tab === "label") pickUnit(unit, event.shiftKey);
  else change({ unit });
}

const startDialogue = cached(
  () => [currentDialogue()],
  ({ gold }) => {
    messageRows.forget();
    threadRows.forget();
    const clocks = range(0, Math.min(gold.length, 200)).map((unit) => clockAndDay(unit).clock.length);
    byId("units").style.setProperty("--digits", String(numberOf(gold.length - 1)).length);
    byId("units").style.setProperty("--clock", Math.max(...clocks));
  },
);

const listMessages = cached(
  () => [shownUnits()],
  (units) => messageRows.setItems(units),
);

// With `stay`, the list is not scrolled to the focus.
function showMessages(stay) {
  startDialogue();
  listMessages();
  if (stay) messageRows.draw();
  else messageRows.reveal(view.unit);
  byId("units").setAttribute("aria-activedescendant", `unit-${numberOf(view.unit)}`);
}
