// The labels as a corpus file, and how many there are.

// A dialogue whose labels were all removed is passed on where somebody may have them.
function hasLabels(dialogue) {
  const { own, choices, standing } = dialogue.labels;
  const wasShared = () => dialogue.filed.size || loggedEntries(dialogue).some(({ downloaded }) => downloaded);
  return Boolean(own.size || choices.size || (standing.size && wasShared()));
}

const standingLabels = ({ labels }) => [...labels.standing.values()].flat().sort((one, other) => one.unit - other.unit);

// A link that the platform recorded stays the file's until the reader labels its unit. Every other is a label.
const asKnown = ({ x, y, type, origin }) => ({ x, y, type, origin: origin === "file" ? origin : undefined });

// A link that came without its unit in `labelled` goes out as it came, until the reader decides on it.
function labelledRecord(dialogue) {
  const { record, uncounted, gold, labels } = dialogue;
  const kindAt = (unit) => labels.choices.get(unit)?.kind;
  const known = gold.map((links, unit) => labels.own.get(unit) ?? (CONFLICTS.includes(kindAt(unit)) ? null : links));
  const inRecord = byDependent(record.relations ?? [], known.length);
  const unknown = (unit) => (kindAt(unit) === "uncounted" ? uncounted[unit] : gold[unit] ? [] : inRecord[unit]);
  const labelled = [...known.keys()].filter((unit) => known[unit]);
  return {
    ...record,
    edus: record.edus ?? gold.map(() => ({ speaker: "", text: "" })),
    relations: known.flatMap((links, unit) => links?.map(asKnown) ?? unknown(unit)),
    labelled: labelled.length < known.length ? labelled : undefined,
    history: { version: contents.downloadVersion, labels: standingLabels(dialogue).map(withoutSource) },
  };
}

// What the reader passes on is theirs from then on. A whole corpus without a history would only fill the storage.
function rememberDownload(dialogue, id) {
  const { log } = dialogue;
  const logged = loggedEntries({ former: [], log }).flatMap(({ labels }) => labels);
  const kept = new Set(logged.map(({ id, unit }) => `${unit} ${id}`));
  const isWorthKeeping = (label) => !hasNoHistory(label) || standingOn(dialogue, label.unit).length > 1;
  const lacking = standingLabels(dialogue).filter((label) => !kept.has(`${label.unit} ${label.id}`));
  const labels = lacking.filter(isWorthKeeping).map(withoutSource);
  if (!labels.length && (!log.length || log.at(-1).downloaded)) return;
  append(dialogue, id, { labels, downloaded: true });
  resolve(dialogue);
}

// The file's text. It also holds the dialogues that the corpus itself has labels for.
function passOn() {
  readEntries().forEach(resolve);
  const held = everyDialogue.filter((dialogue) => dialogue.hasGoldLabels || hasLabels(dialogue));
  const lines = held.map((dialogue) => `${JSON.stringify(labelledRecord(dialogue))}\n`);
  const id = newId();
  for (const dialogue of held) rememberDownload(dialogue, id);
  unsaved = false;
  return lines;
}

function downloadLabels() {
  const href = URL.createObjectURL(new Blob(passOn(), { type: "application/jsonl" }));
  html("a", { href, download: "labels.jsonl" }).click();
  const open = sum(everyDialogue.map((dialogue) => choicesOf(dialogue, UNDECIDED).length));
  change({});
  say(`Saved labels.jsonl${open ? `, with ${counted(open, "message")} still to decide` : ""}.`);
}

function showProgress() {
  const sizes = everyDialogue.map(({ labels }) => labels.own.size).filter(Boolean);
  const where = everyDialogue.length > 1 ? ` in ${counted(sizes.length, "dialogue")}` : "";
  write("progress", sizes.length ? `You labelled ${counted(sum(sizes), "message")}${where}` : "");
  byId("download").disabled = !everyDialogue.some(hasLabels) && !contents.others.length;
  byId("download").hidden = byId("download").disabled && view.tab !== "label";
  byId("unsaved").hidden = !unsaved;
}
