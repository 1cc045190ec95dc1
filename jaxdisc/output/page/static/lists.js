// The list to work through: the threads, open questions, answers or topics of all dialogues that pass the filters.
//
// An entry is {dialogue, unit, units, title, status}, where `unit` is the message that it opens on.

const LISTS = {
  threads: { noun: "thread", entries: threadEntries },
  questions: { noun: "open question", entries: questionEntries },
  answers: { noun: "answered question", entries: answerEntries },
  topics: { noun: "topic", entries: topicEntries },
};
const KEYS_A_DIALOGUE = 1e6;

const currentList = () => (view.tab === "conversations" ? view.list : "threads");
const keyAt = (dialogue, unit) => dialogue.number * KEYS_A_DIALOGUE + unit;
const textOf = (unit, { record }) => excerpt(record.edus[unit].text);

// A notice that nobody replies to is no thread.
function threadEntries(dialogue, passes) {
  const wanted = (status) => view.tab !== "conversations" || !view.status || status === view.status;
  const isStart = ({ units }, unit) => units[0] === unit && (units.length > 1 || !dialogue.notices.has(unit));
  return threadOfUnit(dialogue)
    .filter((thread, unit) => isStart(thread, unit) && thread.units.some(passes) && wanted(thread.status))
    .map(({ units, title, status }) => ({ dialogue, unit: units[0], units, title, status }));
}

function questionEntries(dialogue, passes) {
  return [...openQuestions(dialogue)]
    .filter(([, { units }]) => units.some(passes))
    .map(([unit, { units, status }]) => ({ dialogue, unit, units, status }));
}

function answerEntries(dialogue, passes) {
  return dialogue.answers
    .filter(([unit, answers]) => [unit, ...answers].some(passes))
    .map(([unit, answers, thanks]) => {
      const units = [unit, ...answers, thanks].filter((own) => own !== null);
      return { dialogue, unit, units, answer: answers[0], status: thanks === null ? undefined : "confirmed" };
    });
}

function topicEntries(dialogue, passes) {
  const topics = dialogue.topics.map(([unit, last, title]) => ({
    dialogue,
    unit,
    units: range(unit, last + 1),
    title,
  }));
  return topics.filter(({ units }) => units.some(passes));
}

const filterInputs = () => [view.tab, view.list, view.fileLinks, ...Object.keys(NO_FILTERS).map((name) => view[name])];

const entriesIn = cachedForEach(
  (dialogue) => [dialogue, dialogue.labels, ...filterInputs()],
  (dialogue) => {
    const marked = view.tab === "conversations" && hasFilters() && markedUnits(dialogue);
    const entries = LISTS[currentList()].entries(dialogue, (unit) => !marked || marked[unit]);
    return entries.sort((one, other) => one.unit - other.unit);
  },
);

// By key. The label view lists the threads of its own dialogue.
const listedEntries = cached(
  () => [view.tab === "label" && currentDialogue(), labelsResolved, ...filterInputs()],
  (only) => {
    const entries = new Map();
    for (const dialogue of only ? [only] : dialogues) {
      for (const entry of entriesIn(dialogue)) entries.set(keyAt(dialogue, entry.unit), entry);
    }
    return entries;
  },
);

// The key of the entry that is opened or has the focus, whether or not the list has it.
function currentKey() {
  const unit = (view.tab === "conversations" ? view.thread : null) ?? view.unit;
  const own = { threads: threadOfUnit()[unit].units[0], topics: topicAt(view.unit)?.[0] }[currentList()];
  return keyAt(currentDialogue(), own ?? unit);
}

const topicAt = (unit) => currentDialogue().topics.findLast(([first]) => first <= unit);
const statusTag = (status) => status && status !== "no question" && html("span", { "data-status": status }, status);
const threadBadge = (thread) => tint(html("span", { class: "badge", title: "Thread" }, `T${thread.number}`), thread);

function paintEntry(row, key) {
  row.setAttribute("aria-selected", key === currentKey());
  const { dialogue, unit, units, title, status, answer } = listedEntries().get(key);
  // A label makes every entry anew, and changes few.
  const looks = [view.tab, units.length, units.at(-1), status, threadOfUnit(dialogue)[unit].number].join();
  if (row.looks === looks) return;
  row.looks = looks;
  const { edus } = dialogue.record;
  const thread = currentList() === "topics" ? null : threadOfUnit(dialogue)[unit];
  const people = [...new Set(units.map((own) => edus[own].speaker))].slice(0, 6);
  const names = people.map((name, index) => [index > 0 && ", ", html("bdi", {}, name)]);
  const isGroup = ["threads", "topics"].includes(currentList());
  const facts = [
    !isGroup && names[0],
    whenOf(unit, dialogue).replace(dialogue.clock === "elapsed" ? "" : /(?<=\d:\d\d):\d\d/, ""),
    isGroup && counted(units.length, "message"),
    dialogues.length > 1 && view.tab !== "label" && html("bdi", {}, dialogue.record.id),
    isGroup && names,
  ].filter(Boolean);
  Object.assign(row.dataset, { dialogue: keyOf(dialogue), line: numberOf(unit, dialogue) });
  fill(tint(row, thread), [
    html("p", { class: "heading" }, thread && threadBadge(thread), clipped(title || textOf(unit, dialogue))),
    answer !== undefined && html("p", { class: "heading answer" }, "↳", clipped(textOf(answer, dialogue))),
    html(
      "p",
      { class: "quiet" },
      statusTag(status),
      facts.map((fact, index) => [index > 0 && " · ", fact]),
    ),
  ]);
}

// A topic is a stretch of the log, and every other entry is read in its thread.
function openEntry(key) {
  if (key === undefined) return;
  const { dialogue, unit } = listedEntries().get(key);
  if (view.tab === "label") return goTo(dialogue.number, unit, { pane: "messages" });
  const isTopic = view.list === "topics";
  openPlace({ dialogue: dialogue.number, unit, thread: isTopic ? null : unit, whole: isTopic });
  if (isTopic) messageRows.scrollTo(unit);
  else messageRows.reveal(unit, true);
}

// Before any is opened, the next is the one that has the focus.
function neighbourKey(step) {
  const { items } = entryRows;
  const from = currentKey() + Number(step > 0 && (isOpened() || view.tab === "label"));
  return items[rank(items, from) - Number(step < 0)];
}

const stepEntry = (step) => openEntry(neighbourKey(step));

const entryRows = new Rows(byId("entries"), {
  guess: () => (currentList() === "answers" ? 67 : 47),
  make: (key) => html("li", { id: `entry-${key}`, role: "option", click: () => openEntry(key) }),
  paint: paintEntry,
});

function entryKey(event) {
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (step) stepEntry(step);
  else if (event.key !== "Enter" && event.key !== " ") return;
  else if (isOpened()) focusMessages();
  else stepEntry(1);
  event.preventDefault();
}

const startList = cached(
  () => [currentList()],
  () => entryRows.forget(),
);

const listEntries = cached(
  () => [listedEntries()],
  (entries) => entryRows.setItems([...entries.keys()]),
);

// With `stay`, the list is not scrolled to the current entry.
function showList(stay) {
  startList();
  listEntries();
  if (stay) entryRows.draw();
  else entryRows.reveal(currentKey());
  write("entries-title", counted(entryRows.items.length, LISTS[currentList()].noun));
  byId("entries").setAttribute("aria-activedescendant", `entry-${currentKey()}`);
  for (const choice of byId("lists").children) choice.setAttribute("aria-pressed", choice.value === view.list);
  byId("outdated").hidden = !dialogues.some(({ labels }) => labels.areNew);
}

// Above the messages: the way back from what is opened, and on to its neighbours.
function showOpened() {
  byId("opened").hidden = !isOpened();
  const index = entryRows.indexOf(currentKey());
  const total = entryRows.items.length;
  write("position", index < 0 ? "" : `${figure(index + 1)} of ${figure(total)}`);
  byId("previous-entry").disabled = neighbourKey(-1) === undefined;
  byId("next-entry").disabled = neighbourKey(1) === undefined;
  byId("around").hidden = view.thread === null;
  write("around", view.whole ? "Its thread" : "Whole log");
  const thread = view.thread !== null && threadOfUnit()[view.thread];
  const status = view.list === "threads" && statusTag(thread.status);
  fill(byId("opened-title"), thread ? [threadBadge(thread), clipped(thread.title ?? ""), status] : []);
}

function buildLists() {
  for (const choice of byId("lists").children) choice.addEventListener("click", () => filter({ list: choice.value }));
  byId("list-topics").hidden = !dialogues.some(({ topics }) => topics.length);
  on("entries", "keydown", entryKey);
  on("previous-entry", "click", () => stepEntry(-1));
  on("next-entry", "click", () => stepEntry(1));
  on("around", "click", () => change({ whole: !view.whole }));
  on("back", "click", goBack);
}
