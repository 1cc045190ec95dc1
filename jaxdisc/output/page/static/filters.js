// Which messages the conversations show: those of a thread, of a person, or the open questions.

const NO_FILTERS = { thread: null, person: "", open: false };
const isFiltered = () =>
  view.tab === "conversations" && Object.entries(NO_FILTERS).some(([name, none]) => view[name] !== none);

const allUnits = cached(
  () => [currentUnits()],
  (units) => range(0, units.length),
);

// The units that are by the person, or that have their name as a word.
const unitsOfPerson = cached(
  () => [currentUnits(), view.person],
  (units, person) => {
    const name = folded(person).replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
    const named = new RegExp(`(?<![\\p{L}\\p{N}_])${name}(?![\\p{L}\\p{N}_])`, "u");
    const texts = foldedUnits(currentDialogue());
    return new Set(allUnits().filter((unit) => units[unit].speaker.trim() === person || named.test(texts[unit].text)));
  },
);

// Those that pass every filter but the thread's.
const passingUnits = cached(
  () => [allUnits(), view.person && unitsOfPerson(), view.open && openQuestions()],
  (units, ofPerson, open) => units.filter((unit) => (!ofPerson || ofPerson.has(unit)) && (!open || open.has(unit))),
);

const filteredUnits = cached(
  () => [passingUnits(), view.thread !== null && threadOfUnit()[view.thread]],
  (units, thread) => (thread ? units.filter((unit) => threadOfUnit()[unit] === thread) : units),
);

const shownUnits = () => (isFiltered() ? filteredUnits() : allUnits());

const showPeople = cached(
  () => [currentUnits()],
  (units) => {
    const counts = new Map();
    for (const { speaker } of units) counts.set(speaker.trim(), (counts.get(speaker.trim()) ?? 0) + 1);
    const names = [...counts.keys()].filter(Boolean).sort(new Intl.Collator().compare);
    const options = names.map((value) => html("option", { value }, `${value} (${figure(counts.get(value))})`));
    fill(byId("person"), [html("option", { value: "" }, "Everybody"), options]);
  },
);

function showFilters() {
  showPeople();
  byId("person").value = view.person;
  byId("open").checked = view.open;
  write("open-count", `Open questions (${figure(openQuestions().size)})`);
  byId("file-links-label").hidden = !currentDialogue().gold.some(Boolean);
  byId("file-links").checked = view.fileLinks;
  byId("unfilter").hidden = !isFiltered();
  write("unfilter", `${figure(shownUnits().length)} of ${figure(currentUnits().length)}: show all`);
}

function buildFilters() {
  on("person", "change", ({ target }) => change({ person: target.value, thread: null }));
  on("open", "change", ({ target }) => change({ open: target.checked, thread: null }));
  on("file-links", "change", ({ target }) => change({ fileLinks: target.checked }));
  on("unfilter", "click", () => {
    change(NO_FILTERS);
    focusMessages();
  });
}
