// What the page holds, and what the reader has chosen of it.

const contents = JSON.parse(byId("contents").textContent);
const { dialogues } = contents;
const firstChoice = contents.stores[0]?.chosen ?? {};

const view = {
  tab: "conversations", // or "heads", or "label"
  dialogue: 0,
  unit: 0, // the one that has the focus
  linking: null, // the unit whose parent is being chosen

  list: "threads", // or "questions", "answers" or "topics"
  person: "", // the filters
  mentions: false,
  since: "",
  until: "",
  status: "",
  thread: null, // the opened one, by the unit that it was opened on
  whole: false, // whether all messages are shown, while the filters wait
  pane: "list", // or "messages": a narrow window shows one at a time
  fileLinks: true, // whether the links that the file gives stand in place of the parser's
  query: "",
  match: 0,

  store: 0,
  head: firstChoice.labelled ?? firstChoice.oracle ?? firstChoice.silver ?? firstChoice.global, // a lane, or "local"
  measure: ["f1", "silver"].find((measure) => contents.stores[0]?.measures[measure]) ?? "das",
  source: "parser", // or "head"
  ...contents.opening,
};

const currentDialogue = () => dialogues[view.dialogue];
const currentUnits = () => currentDialogue().record.edus;
const keyOf = ({ record }) => `${record.split}/${record.id}`;
// A page of some threads counts units among its own, and shows their numbers in the whole log.
const numberOf = (unit, { record } = currentDialogue()) => record.edus[unit].index ?? unit;
function unitNumbered(number, { record } = currentDialogue()) {
  const unit = record.edus.findIndex(({ index }, place) => (index ?? place) === number);
  return unit < 0 ? null : unit;
}

const plainTypes = new Map(Object.entries(contents.types));
const plainType = (type) => plainTypes.get(type) ?? type;

// Each unit's links. A link is as in a record's relations: x is the parent, and y the dependent.
function byDependent(links, units) {
  const incoming = Array.from({ length: units }, () => []);
  for (const link of links) incoming[link.y].push(link);
  return incoming;
}

// Each unit's gold links, or null where nobody labelled it.
function goldLinks({ edus, relations, labelled }) {
  const judged = new Set(relations ? (labelled ?? edus.keys()) : []);
  return byDependent(relations ?? [], edus.length).map((links, unit) => (judged.has(unit) ? links : null));
}

// With those that only the download holds: of other splits, and, without their text, those that a sample leaves out.
const everyDialogue = [...dialogues, ...contents.others];
for (const dialogue of everyDialogue) dialogue.gold = goldLinks(dialogue.record);
for (const [id, split, size, digest] of contents.leftOut ?? []) {
  everyDialogue.push({ record: { id, split }, digest, gold: Array(size).fill(null) });
}

dialogues.forEach((dialogue, number) => {
  dialogue.number = number;
  dialogue.notices = new Set(dialogue.notices);
});
