// Units on which the reader has to choose, or may: going through them, and deciding one or all.

const CHOICES = {
  conflict: {
    flag: "conflict",
    question: "You and the file differ:",
    count: (units) => `You and the file changed ${units} differently.`,
  },
  dispute: {
    flag: "files disagree",
    question: "The files disagree:",
    count: (units) => `The label files disagree on ${units}.`,
  },
  uncounted: {
    flag: "link does not count",
    question: "The file has a link, but not this message in “labelled”. Accept it?",
    count: (units) => `The file has links to ${units} that it does not list as labelled.`,
  },
  corrected: {
    flag: "corrected",
    question: "The file corrects your label:",
    count: (units) => `The file corrects your label of ${units}.`,
  },
  replaced: {
    flag: "corrected",
    question: "One file corrects the other:",
    count: (units) => `One file corrects another's label of ${units}.`,
  },
};
const CONFLICTS = ["conflict", "dispute"];
const UNDECIDED = [...CONFLICTS, "uncounted"];
const AGAINST_THE_FILE = ["conflict", "corrected"]; // the file's option is the first, and the reader's the last

// As [[unit, choice], ...], in the order of the units.
function choicesOf({ labels }, kinds = Object.keys(CHOICES)) {
  return [...labels.choices].filter(([, { kind }]) => kinds.includes(kind)).sort(([one], [other]) => one - other);
}

// The first from the current unit on, or after it, going round.
function goToChoice(skip) {
  const every = dialogues.flatMap((dialogue) => choicesOf(dialogue).map(([unit]) => [dialogue.number, unit]));
  const next = every.find(([dialogue, unit]) => (dialogue - view.dialogue || unit - view.unit) >= skip) ?? every[0];
  if (next) goTo(...next, { tab: "label", linking: null, pane: "messages" });
  focusMessages();
}

function optionWords(links) {
  if (!links) return "no label";
  if (!links.length) return "starts a thread";
  return links.map(({ x, type }, index) => [index > 0 && " and ", type && `(${plainType(type)}) `, quotation(x)]);
}

function choiceButtons(unit, { kind, options }) {
  const offered = kind === "uncounted" ? [...options, { name: "Neither", links: null }] : options;
  const buttons = offered.map(({ name, links }) => {
    const choose = () => {
      label([[unit, links]]);
      goToChoice(0);
    };
    return html(
      "button",
      { type: "button", class: "chip", click: choose },
      span("line", `${name}: `, optionWords(links)),
    );
  });
  return [span("flag", CHOICES[kind].question), buttons];
}

function decideAll(kinds, option) {
  const labels = (dialogue) =>
    choicesOf(dialogue, kinds).map(([unit, { options }]) => [unit, options.at(option).links]);
  relabel(dialogues.map((dialogue) => [dialogue, labels(dialogue)]));
  focusMessages();
}

function showChoices() {
  const kinds = dialogues.flatMap(({ labels }) => [...labels.choices.values()].map(({ kind }) => kind));
  const sentences = Object.entries(CHOICES).map(([name, { count }]) => {
    const units = kinds.filter((kind) => kind === name).length;
    return units ? count(counted(units, "message")) : "";
  });
  byId("review").hidden = !kinds.length;
  write("review-count", sentences.filter(Boolean).join(" "));
  const decidable = (some) => view.tab === "label" && kinds.some((kind) => some.includes(kind));
  byId("all-mine").hidden = !decidable(AGAINST_THE_FILE);
  byId("all-files").hidden = !decidable([...AGAINST_THE_FILE, "replaced"]);
}

function buildChoices() {
  on("review-next", "click", () => goToChoice(view.tab === "label" ? 1 : 0));
  on("all-files", "click", () => decideAll([...AGAINST_THE_FILE, "replaced"], 0));
  on("all-mine", "click", () => decideAll(AGAINST_THE_FILE, -1));
}
