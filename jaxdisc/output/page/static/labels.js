// The reader's labels: those of the page's files, merged with those that the browser remembers.

let labelsResolved = 0; // how often, so that what follows from all dialogues' labels can be cached

function loggedEntries({ former, log }) {
  const struck = new Set(log.filter(({ labels }) => !labels.length).map(({ undoes }) => undoes));
  return [...former, ...log.filter(({ id }) => !struck.has(id))];
}

const sourceOf = (label) => (label.mine ? "Yours" : label.file || "An earlier download");
const optionOf = (label) => ({ name: sourceOf(label), links: label.links });

function conflictChoice(labels) {
  const sorted = labels.toSorted((one, other) => Boolean(one.mine) - Boolean(other.mine));
  const options = sorted.filter(
    (label, index) => !sorted.slice(index + 1).some(({ links }) => same(links, label.links)),
  );
  return { kind: sorted.at(-1).mine ? "conflict" : "dispute", options: options.map(optionOf) };
}

// Where labels that are new to this browser replace the reader's, or another file's, with something else.
function correctionChoice(labels, links, remembered, corrected = []) {
  const isIn = (some) => (label) => some.some(({ id }) => id === label.id);
  const news = labels.find((label) => !isIn(remembered)(label));
  const before = verdict(remembered);
  const yours = before.conflict ? remembered.findLast(({ mine }) => mine) : before;
  const earlier = [...corrected, ...(yours && !remembered.every(isIn(labels)) ? [{ ...yours, mine: true }] : [])];
  const lost = news && earlier.findLast((label) => !same(label.links, links));
  if (!lost) return null;
  const options = [{ name: news.file || "The file", links }, optionOf(lost)];
  return { kind: lost.mine ? "corrected" : "replaced", options };
}

// Sets `dialogue.labels`:
//   standing  By unit, the labels that no other replaces.
//   own       By unit, the links that those come to, which stand in place of the gold ones.
//   choices   By unit, {kind, options: [{name, links}]} where the reader should choose, or may.
//   areNew    Whether the browser has any that the page was not written with.
//   step      The entry that undo would take back, with those of its labels that still hold.
//   last      The reader's latest label that still holds, as {id of its entry, unit}.
function resolve(dialogue) {
  const entries = loggedEntries(dialogue);
  const remembered = byUnit(entries.flatMap(({ labels }) => labels));
  const merged = new Map(dialogue.filed);
  for (const [unit, labels] of remembered) {
    if (labels.length > 1) remembered.set(unit, standing(labels));
    merged.set(unit, merged.has(unit) ? standing([...merged.get(unit), ...labels]) : remembered.get(unit));
  }

  const own = new Map();
  const choices = new Map();
  for (const [unit, links] of Object.entries(dialogue.uncounted)) {
    if (!remembered.has(Number(unit)))
      choices.set(Number(unit), { kind: "uncounted", options: [{ name: "The file", links }] });
  }
  for (const [unit, labels] of merged) {
    const { links, conflict } = verdict(labels);
    if (links) own.set(unit, links);
    const compared = dialogue.filed.has(unit) && (remembered.has(unit) || dialogue.corrected.has(unit));
    const choice = conflict
      ? conflictChoice(labels)
      : compared && correctionChoice(labels, links, remembered.get(unit) ?? [], dialogue.corrected.get(unit));
    if (choice) choices.set(unit, choice);
  }

  const undone = new Set(entries.filter(({ undoes }) => undoes).map(({ undoes }) => undoes));
  const steps = entries.filter(({ id, before, undoes }) => before && !undoes && !undone.has(id));
  const holds = ({ unit, links }) => merged.get(unit).some((label) => same(label.links, links));
  const isLabel = (label) => label.links && holds(label);
  const step = steps.findLast(({ labels }) => labels.some(holds));
  const last = steps.findLast(({ labels }) => labels.some(isLabel));
  labelsResolved++;
  dialogue.labels = {
    standing: merged,
    own,
    choices,
    areNew: [...remembered.keys()].some((unit) => !same(own.get(unit), verdict(dialogue.filed.get(unit) ?? []).links)),
    step: step && { ...step, labels: step.labels.filter(holds) },
    last: last && { id: last.id, unit: last.labels.findLast(isLabel).unit },
  };
}

// A unit's right links: the reader's, else the gold ones, else null where nobody knows.
const answer = (dialogue, unit) => dialogue.labels.own.get(unit) ?? dialogue.gold[unit];
const standingOn = (dialogue, unit) => dialogue.labels.standing.get(unit) ?? [];
const newLabel = (earlier, unit, links) => ({ id: randomId(), unit, links, replaces: ancestry(earlier), mine: true });
const withoutSource = ({ id, unit, links, replaces }) => ({ id, unit, links, replaces });

// To say again what stands is no new label, which would conflict with a colleague's correction. It accepts theirs.
function labelsFor(dialogue, unit, links) {
  const kind = dialogue.labels.choices.get(unit)?.kind;
  const earlier = standingOn(dialogue, unit);
  if (UNDECIDED.includes(kind) || !same(links, dialogue.labels.own.get(unit))) return [newLabel(earlier, unit, links)];
  return kind ? earlier.map(withoutSource) : [];
}

// One step, which may span dialogues: `edits` is [[dialogue, [[unit, links or null], ...]], ...].
function recordStep(edits) {
  const id = newId();
  for (const [dialogue, wanted] of edits) {
    const labels = wanted.flatMap(([unit, links]) => labelsFor(dialogue, unit, links));
    if (!labels.length) continue;
    const before = labels.map(({ unit }) => [unit, standingOn(dialogue, unit).map(({ links }) => links)]);
    append(dialogue, id, { labels, before: Object.fromEntries(before) });
    resolve(dialogue);
  }
}

// Of any tab: the dialogues that have the latest `step`, or `last`.
function withLatest(name) {
  const latest = dialogues.reduce((id, { labels }) => (labels[name]?.id > id ? labels[name].id : id), "");
  return dialogues.filter(({ labels }) => labels[name]?.id === latest);
}

// A step that others may have is taken back by new labels. Any other is struck out, as if it had never been made.
function labelsThatUndo(dialogue, { id, labels, before }) {
  const isOut = !dialogue.log.some((entry) => entry.id === id) || dialogue.log.some((e) => e.downloaded && e.id > id);
  return [...byUnit(isOut ? labels : [])].flatMap(([unit, [{ links }]]) => {
    const earlier = standingOn(dialogue, unit).filter((label) => same(label.links, links));
    return (before[unit].length ? before[unit] : [null]).map((former) => newLabel(earlier, unit, former));
  });
}

// Returns the edits that were taken back, as `recordStep` takes them.
function undoStep() {
  readEntries().forEach(resolve);
  const id = newId();
  return withLatest("step").map((dialogue) => {
    const { step } = dialogue.labels;
    append(dialogue, id, { labels: labelsThatUndo(dialogue, step), undoes: step.id });
    resolve(dialogue);
    return [dialogue, [...new Map(step.labels.map(({ unit, links }) => [unit, links]))]];
  });
}

function restoreLabels() {
  for (const dialogue of everyDialogue) {
    const { history = [], corrected = [], uncounted = {} } = dialogue;
    Object.assign(dialogue, { filed: byUnit(history), corrected: byUnit(corrected), uncounted, former: [], log: [] });
  }
  readFormerEntries();
  readEntries();
  everyDialogue.forEach(resolve);
  addEventListener("storage", ({ key }) => {
    const changed = readEntries(key ? [key] : []);
    changed.forEach(resolve);
    if (changed.size) change({});
  });
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
}
