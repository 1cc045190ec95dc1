// The labels as a corpus file, and how many there are.

const hasLabels = (dialogue) => dialogue.labels.own.size > 0 || Object.keys(dialogue.uncounted).length > 0;
const answers = (dialogue) => dialogue.gold.map((_, unit) => answer(dialogue, unit));

// A link that the platform recorded stays the file's until the reader labels its unit. Every other is a label.
const asKnown = ({ x, y, type, origin }) => ({ x, y, type, origin: origin === "file" ? origin : undefined });

// A link that came without its unit in `labelled` goes out as it came, until the reader labels that unit.
function labelledRecord(dialogue) {
  const { record, uncounted } = dialogue;
  const known = answers(dialogue);
  const inRecord = byDependent(record.relations ?? [], known.length);
  const labelled = [...known.keys()].filter((unit) => known[unit]);
  return {
    ...record,
    relations: known.flatMap((links, unit) => links?.map(asKnown) ?? uncounted[unit] ?? inRecord[unit]),
    labelled: labelled.length < known.length ? labelled : undefined,
  };
}

function downloadLabels() {
  readEntries().forEach(resolve);
  const records = [...dialogues.filter(hasLabels).map(labelledRecord), ...contents.others];
  const lines = records.map((record) => `${JSON.stringify(record)}\n`);
  const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
  html("a", { href, download: "labels.jsonl" }).click();

  const id = newId();
  for (const dialogue of dialogues.filter(({ log }) => log.length)) {
    const downloaded = fingerprint(answers(dialogue));
    if (dialogue.log.at(-1).downloaded === downloaded) continue;
    append(dialogue, id, { on: filePrints(dialogue), changes: [], downloaded });
  }
  unsaved = false;
  const open = sum(dialogues.map((dialogue) => choicesOf(dialogue, UNDECIDED).length));
  change({});
  say(`Saved labels.jsonl${open ? `, with ${counted(open, "message")} still to decide` : ""}.`);
}

function showProgress() {
  const sizes = dialogues.map(({ labels }) => labels.own.size).filter(Boolean);
  const where = dialogues.length > 1 ? ` in ${counted(sizes.length, "dialogue")}` : "";
  write("progress", sizes.length ? `You labelled ${counted(sum(sizes), "message")}${where}` : "");
  byId("download").disabled = !dialogues.some(hasLabels) && !contents.others.length;
  byId("download").hidden = byId("download").disabled && view.tab !== "label";
  byId("unsaved").hidden = !unsaved;
}
