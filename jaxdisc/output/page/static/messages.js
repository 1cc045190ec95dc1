// The dialogue's messages, and what is said beside each of its links.

const UNSURE = 0.5;
const SIGNS = { correct: "✓", false: "✗", missed: "○", predicted: "→", yours: "✎", given: "↰", guessed: "↰" };
const MEETING = { units: 100, speakers: 12 }; // at least and at most

const excerpt = (text) => (text.length > 200 ? `${text.slice(0, 200).toWellFormed()}…` : text);

// A message on one line, where another refers to it.
function quotation(unit) {
  const { speaker, text } = currentUnits()[unit];
  return [
    span("number", `#${numberOf(unit)}`),
    " ",
    html("bdi", { class: "speaker" }, speaker),
    " ",
    clipped(excerpt(text)),
  ];
}

// Where a link comes from, or how sure the parser is of it.
function linkSource({ kind, origin, confidence }) {
  const known = { yours: "your label", given: origin === "file" ? "sent as a reply" : "known" };
  return known[kind] ?? `${percent(confidence)} sure`;
}

// In a meeting, threads tell little apart, and each speaker has a colour. Null for any other dialogue.
const speakerColours = cachedForEach(
  (dialogue) => [dialogue],
  ({ record: { edus }, topics }) => {
    const names = [...new Set(edus.map(personOf))];
    const isMeeting = topics.length || (edus.length >= MEETING.units && names.length <= MEETING.speakers);
    return isMeeting ? new Map(names.map((name, colour) => [name, { colour }])) : null;
  },
);

function judgedNote({ x, kind, type, gold, confidence }) {
  const parts = [
    `${SIGNS[kind]} from ${x}`,
    type,
    gold && gold !== type && `(gold: ${gold})`,
    confidence !== undefined && `· ${percent(confidence)}`,
  ];
  return html("bdi", { class: kind, title: `${kind} link from unit ${x}` }, parts.filter(Boolean).join(" "));
}

function replyNote(link, withType) {
  const { x, kind, type, confidence } = link;
  const source = { guessed: percent(confidence), given: linkSource(link) }[kind];
  const parts = [`${SIGNS[kind]} #${numberOf(x)}`, withType && type && plainType(type), source];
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
  const starts = own
    ? span("yours", "✎ starts a thread")
    : span("", `starts a thread${gold[unit] ? "" : " · a guess"}`);
  const role = !labelling && answerRoles().get(unit);
  return [
    labels.choices.has(unit) && span("flag", CHOICES[labels.choices.get(unit).kind].flag),
    !labelling && openQuestions().has(unit) && span("flag", "open question"),
    role && span("role", role),
    links.map((link) => replyNote(link, !role || link.kind !== "guessed")),
    !links.length && (own || labelling) && html("bdi", {}, starts),
    (thread.units.length > 1 || !notices.has(unit)) && threadBadge(thread),
  ];
}

function makeMessage(unit) {
  const row = html(
    "li",
    { id: `unit-${numberOf(unit)}`, role: "option", click: (event) => clickUnit(unit, event) },
    span("day"),
    span("number", numberOf(unit)),
    span("time", html("bdi", {}, clockOf(unit))),
    html("span", { class: "body", dir: directionOf(currentUnits()[unit].text) }),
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
  const match = isCurrentMatch(unit);
  if (painted.query !== view.query || painted.match !== match) {
    const own = currentUnits()[unit];
    fill(body, [
      tint(html("bdi", { class: "speaker" }, marked(own.speaker, match)), speakerColours()?.get(personOf(own))),
      " ",
      html("bdi", { class: "text", dir: body.dir }, marked(own.text, match)),
    ]);
  }
  if (painted.links !== links) {
    fill(notes, notesOf(unit));
    tint(row, view.tab === "heads" ? null : threadOfUnit()[unit]);
  }
  if (painted.items !== messageRows.items) {
    const index = messageRows.indexOf(unit);
    const before = messageRows.items[index - 1];
    const startsDay = index > 0 && dayOf(before) !== dayOf(unit);
    const topic = topicAt(unit);
    const startsTopic = topic && (index === 0 || topicAt(before) !== topic);
    fill(day, [startsDay && html("bdi", {}, dayOf(unit)), startsTopic && span("topic", clipped(topic[2]))]);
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
  drawn() {
    drawArcs();
    showHeading();
  },
});

// The day and the topic of the row at the top.
function showHeading() {
  const unit = messageRows.topItem;
  write("top-day", unit === undefined ? "" : dayOf(unit));
  write("top-topic", topicAt(unit)?.[2] ?? "");
}

const focusMessages = () => byId("units").focus({ preventScroll: true });

function clickUnit(unit, event) {
  if (view.tab !== "label") change({ unit });
  else if (event.detail < 2) pickUnit(unit, event.shiftKey); // a double click is one pick
}

const startDialogue = cached(
  () => [currentDialogue()],
  ({ gold, topics }) => {
    messageRows.forget();
    const first = range(0, Math.min(gold.length, 200));
    const clocks = first.map((unit) => clockOf(unit).length);
    const backward = first.filter((unit) => directionOf(currentUnits()[unit].text) === "rtl");
    byId("units").dir = byId("top").dir = 2 * backward.length > first.length ? "rtl" : "ltr";
    byId("top").hidden = !topics.length && !first.some((unit) => dayOf(unit));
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
  byId("nothing").hidden = shownUnits().length > 0;
  if (stay) messageRows.draw();
  else messageRows.reveal(view.unit);
  byId("units").setAttribute("aria-activedescendant", `unit-${numberOf(view.unit)}`);
}
