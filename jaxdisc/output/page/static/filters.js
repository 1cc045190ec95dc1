// Which messages the conversations show: those that pass the filters, or an opened thread, or all.

const NO_FILTERS = { person: "", mentions: false, since: "", until: "", status: "" };
const CLOSED = { thread: null, whole: false };
const isOpened = () => view.tab === "conversations" && (view.thread !== null || view.whole);
const hasFilters = () => Boolean(view.person || view.since || view.until || (view.status && view.list === "threads"));
const narrowsMessages = () => hasFilters() || ["questions", "answers"].includes(view.list);
const isFiltered = () => view.tab === "conversations" && !view.whole && (view.thread !== null || narrowsMessages());

const otherSpellings = new Map(Object.entries(contents.otherSpellings ?? {}));
const personOf = ({ speaker }) => otherSpellings.get(speaker) ?? speaker;

// Where the command was given a span, it has said which units lie in it. The fields show the first and the last.
const openingSpan = (() => {
  const inSpan = dialogues.flatMap((dialogue) =>
    [...(dialogue.inTime ?? "")].flatMap((mark, unit) =>
      mark === "1" && dialogue.seconds[unit] !== null ? [[dialogue.seconds[unit], unit, dialogue]] : [],
    ),
  );
  inSpan.sort(([one], [other]) => one - other);
  const [since = "", until = ""] = [inSpan[0], inSpan.at(-1)].map((end) => end && typedTime(end[1], end[2]));
  return { since, until };
})();

const allUnits = cachedForEach(
  ({ gold }) => [gold.length],
  (units) => range(0, units),
);

// A name is a word of its own, except beside the letters of a script that has no spaces.
function mentionOf(person) {
  const letter = "[[\\p{L}\\p{N}_]--[\\p{scx=Han}\\p{scx=Hira}\\p{scx=Kana}\\p{sc=Hang}\\p{sc=Thai}]]";
  const name = folded(person).replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
  const apart = (edge, look) => (new RegExp(edge, "v").test(folded(person)) ? `(${look}${letter})` : "");
  return new RegExp(apart(`^${letter}`, "?<!") + name + apart(`${letter}$`, "?!"), "v");
}

function timeTest(dialogue, since, until) {
  if (!since && !until) return () => true;
  if (since === openingSpan.since && until === openingSpan.until) return (unit) => dialogue.inTime[unit] === "1";
  const start = since ? spanOf(since, dialogue)?.[0] : -Infinity;
  const end = until ? spanOf(until, dialogue)?.[1] : Infinity;
  return (unit) => start <= (dialogue.seconds?.[unit] ?? NaN) && dialogue.seconds[unit] < end;
}

// For each unit, whether it is by the person and in the span.
const markedUnits = cachedForEach(
  (dialogue) => [dialogue, view.person, view.mentions, view.since, view.until],
  (dialogue, person, mentions, since, until) => {
    const inTime = timeTest(dialogue, since, until);
    const mention = person && mentions && mentionOf(person);
    const isNamed = (unit) => mention && mention.test(foldedUnits(dialogue)[unit].text);
    return dialogue.record.edus.map(
      (own, unit) => (!person || personOf(own) === person || isNamed(unit)) && inTime(unit),
    );
  },
);

const passingUnits = cachedForEach(
  (dialogue) => [entriesIn(dialogue), markedUnits(dialogue), view.list],
  (entries, marked, list) => {
    const units = new Set(entries.flatMap(({ units }) => units));
    return [...units]
      .filter((unit) => ["questions", "answers"].includes(list) || marked[unit])
      .sort((one, other) => one - other);
  },
);

function shownUnits(dialogue = currentDialogue()) {
  if (!isFiltered()) return allUnits(dialogue);
  if (view.thread === null) return passingUnits(dialogue);
  return dialogue === currentDialogue() ? threadOfUnit()[view.thread].units : [];
}

// The messages go to the list's first dialogue if the present one has nothing in it.
function filter(changes) {
  Object.assign(view, changes, CLOSED);
  byId("entries").scrollTop = 0;
  const [first] = entriesIn().length ? [] : listedEntries().values();
  change({ ...CLOSED, ...(first ? { dialogue: first.dialogue.number, unit: first.unit } : {}) });
}

const PERSON_IS = { threads: "With", questions: "Asked by", answers: "Asked or answered by", topics: "With" };

function showFilters() {
  write("person-is", PERSON_IS[view.list]);
  byId("mentions-label").hidden = !view.person;
  byId("mentions").checked = view.mentions;
  byId("thread-status").hidden = view.list !== "threads";
  byId("unfilter").hidden = !hasFilters();
  byId("only-guesses-label").hidden = !currentDialogue().gold.some(Boolean);
  byId("only-guesses").checked = !view.fileLinks;
  showFields();
}

const showFields = cached(
  () => [view.person, view.status, view.since, view.until],
  (...values) =>
    ["person", "thread-status", "since", "until"].forEach((id, index) => {
      byId(id).value = values[index];
      byId(id).setCustomValidity("");
    }),
);

function buildPeople() {
  const counts = new Map();
  for (const { record } of dialogues) {
    for (const unit of record.edus) counts.set(personOf(unit), (counts.get(personOf(unit)) ?? 0) + 1);
  }
  const names = [...counts.keys()].filter((name) => name.trim()).sort(new Intl.Collator().compare);
  const options = names.map((value) => html("option", { value }, value));
  fill(byId("person"), [html("option", { value: "" }, "anybody"), options]);
  on("person", "change", ({ target }) => filter({ person: target.value }));
  on("mentions", "change", ({ target }) => filter({ mentions: target.checked }));
}

function buildSpan() {
  const timed = dialogues.find((dialogue) => extentOf(dialogue)[0] < Infinity);
  byId("span").hidden = !timed;
  if (!timed) return;
  const example = typedTime(timed.seconds.indexOf(extentOf(timed)[0]), timed);
  const days = new Map();
  for (const dialogue of dialogues.filter(({ clock }) => clock === "dated")) {
    dialogue.seconds.forEach(
      (seconds, unit) => seconds !== null && days.set(Math.floor(seconds / DAY), [unit, dialogue]),
    );
  }
  const sorted = [...days].sort(([one], [other]) => one - other);
  fill(
    byId("days"),
    sorted.map(([, place]) => html("option", { value: dayOf(...place) })),
  );
  for (const id of ["since", "until"]) {
    byId(id).title = `Such as ${example}`;
    byId(id).placeholder = { dated: "date or time", daily: "hh:mm", elapsed: "mm:ss" }[timed.clock];
    const confirm = ({ target }) => {
      const text = target.value.trim();
      if (!text || isTime(text)) return text !== view[id] && filter({ [id]: text });
      target.setCustomValidity(`Write a time such as ${example}.`);
      target.reportValidity();
    };
    on(id, "input", (event) => {
      event.target.setCustomValidity("");
      if (!event.target.value) confirm(event);
    });
    on(id, "change", confirm);
    on(id, "keydown", (event) => event.key === "Enter" && confirm(event));
  }
}

function buildFilters() {
  buildPeople();
  buildSpan();
  const statuses = contents.statuses.map((value) => html("option", { value }, value));
  fill(byId("thread-status"), [html("option", { value: "" }, "any status"), statuses]);
  on("thread-status", "change", ({ target }) => filter({ status: target.value }));
  on("only-guesses", "change", ({ target }) => change({ fileLinks: !target.checked }));
  on("unfilter", "click", () => filter(NO_FILTERS));
}
