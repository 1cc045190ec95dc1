// The label view. Every change of a label goes through `relabel`, which does nothing in the other views.

let redoable = [];
const passed = new Set(); // the unsure links that the reader has already been led to

const say = (text) => write("status", text);
const standingLinks = (unit) => drawnLinks()[unit].map(({ x, y, type }) => ({ x, y, type }));

function relabel(edits, changes = {}) {
  if (view.tab !== "label") return;
  recordStep(edits);
  redoable = [];
  change({ linking: null, ...changes });
}

// `labels` is [[unit, links or null], ...], in the current dialogue.
const label = (labels, changes) => relabel([[currentDialogue(), labels]], changes);
const labelAndGoOn = (links) => label([[view.unit, links]], { unit: view.unit + 1 });

// The first pick is a dependent, and the second its parent. A later unit cannot be that, so it is a new first pick.
function pickUnit(unit, another) {
  const y = view.linking;
  if (y === null || unit >= y) return change({ unit, linking: unit === y || unit === 0 ? null : unit });
  const links = standingLinks(y);
  const same = links.find(({ x }) => x === unit);
  const others = another ? links.filter(({ x }) => x !== unit) : [];
  label([[y, another && same ? others : [...others, same ?? { x: unit, y }]]], { unit: y });
}

// Neither a gold link nor a unit that waits for a choice is a guess.
const isGuess = (dialogue, unit) => !answer(dialogue, unit) && !dialogue.labels.choices.has(unit);

function keepInSight() {
  const units = messageRows.inSight().filter((unit) => isGuess(currentDialogue(), unit));
  label(units.map((unit) => [unit, standingLinks(unit)]));
  const numbers = units.map(numberOf);
  say(units.length ? `Kept ${units.length} in sight, #${numbers[0]} to #${numbers.at(-1)}.` : "No guess is in sight.");
}

function clearDialogue() {
  const units = [...currentDialogue().labels.own.keys()];
  label(units.map((unit) => [unit, null]));
  say(`Removed ${counted(units.length, "label")}. Undo brings them back.`);
}

function goToEdits(edits, verb) {
  const [[dialogue, [[unit]]]] = edits;
  goTo(dialogue.number, unit, { linking: null });
  say(`${verb} the change of ${counted(sum(edits.map(([, labels]) => labels.length)), "message")}.`);
}

function undo() {
  const edits = undoStep();
  if (!edits.length) return;
  redoable.push(edits);
  goToEdits(edits, "Undid");
}

function redo() {
  const edits = redoable.pop();
  recordStep(edits);
  goToEdits(edits, "Redid");
}

// That of the latest step; before any, the last one that the page came with.
function goToLastLabel() {
  const [[dialogue, step] = []] = latestStep();
  const labelled = dialogue ?? dialogues.findLast(({ labels }) => labels.own.size);
  const unit = step?.changes.at(-1).unit ?? [...labelled.labels.own.keys()].reduce((a, b) => Math.max(a, b));
  goTo(labelled.number, unit, { linking: null });
}

// Each press goes on to the next, and after the last it starts again with those that are still unlabelled.
function goToLeastSure() {
  let least = null;
  for (const dialogue of dialogues) {
    for (const link of dialogue.parsed) {
      const lower = link.confidence < (least?.link.confidence ?? Infinity);
      if (lower && !passed.has(link) && isGuess(dialogue, link.y)) least = { dialogue, link };
    }
  }
  if (!least && !passed.size) return say("No guessed link is left.");
  if (!least) {
    passed.clear();
    return goToLeastSure();
  }
  passed.add(least.link);
  goTo(least.dialogue.number, least.link.y, { linking: null });
  say(`The parser is ${percent(least.link.confidence)} sure of this link.`);
}

const ACTIONS = {
  keep: () => labelAndGoOn(standingLinks(view.unit)),
  thread: () => labelAndGoOn([]),
  unlabel: () => label([[view.unit, null]]),
  rest: keepInSight,
  last: goToLastLabel,
  unsure: goToLeastSure,
  undo,
  redo,
  clear: clearDialogue,
};

// Plain words stand for their type. Any other text is a type of the reader's own.
function typeNamed(words) {
  const known = [...plainTypes].find(([, plain]) => plain === words);
  return plainTypes.has(words) ? words : (known?.[0] ?? (words || undefined));
}

// Typing changes nothing until Enter, a suggestion or leaving the field confirms it.
function typeField(link) {
  const dialogue = currentDialogue();
  const links = standingLinks(link.y);
  let confirmed = link.type ? plainType(link.type) : "";
  const confirm = ({ target }) => {
    if (target.value.trim() === confirmed) return;
    confirmed = target.value.trim();
    const typed = links.map((other) => (other.x === link.x ? { ...other, type: typeNamed(confirmed) } : other));
    relabel([[dialogue, [[link.y, typed]]]]);
  };
  const keydown = (event) => {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    if (event.key === "Escape") event.target.value = confirmed;
    focusMessages();
    confirm(event);
  };
  const name = `The type of the link to #${numberOf(link.x)}`;
  const look = { class: "type", placeholder: "Type (optional)", "aria-label": name };
  return html("input", { ...look, list: "types", value: confirmed, change: confirm, keydown });
}

function linkChip(link) {
  const remove = () => {
    label([[link.y, standingLinks(link.y).filter(({ x }) => x !== link.x)]]);
    focusMessages();
  };
  const name = `Remove the link to #${numberOf(link.x)}`;
  return span(
    "chip",
    span("line", quotation(link.x)),
    span("quiet", linkFacts({ ...link, type: undefined })),
    typeField(link),
    html("button", { type: "button", click: remove, title: name, "aria-label": name }, "×"),
  );
}

const showLinksOfUnit = cached(
  () => [drawnLinks(), view.unit],
  (incoming, unit) => {
    const choice = currentDialogue().labels.choices.get(unit);
    const links = incoming[unit];
    const standing = [
      span("quiet", `#${numberOf(unit)} ${links.length ? "replies to" : "starts a thread."}`),
      links.map(linkChip),
    ];
    fill(byId("links"), choice ? choiceButtons(unit, choice) : standing);
  },
);

function showEditor() {
  const { own } = currentDialogue().labels;
  const linking = view.linking !== null;
  byId("subject").classList.toggle("linking", linking);
  fill(byId("subject"), [
    span("line", quotation(view.linking ?? view.unit)),
    span("quiet", linking ? "Now choose what it replies to. Shift adds a parent, Esc cancels." : "Enter links it."),
  ]);
  showLinksOfUnit();
  const canUndo = latestStep().length > 0;
  byId("undo").disabled = !canUndo;
  byId("redo").disabled = !redoable.length;
  byId("last").disabled = !canUndo && !dialogues.some(({ labels }) => labels.own.size);
  byId("unlabel").disabled = !own.has(view.unit);
  byId("clear").disabled = !own.size;
}

function buildEditor() {
  for (const [id, action] of Object.entries(ACTIONS)) {
    on(id, "click", () => {
      if (view.tab !== "label") return;
      action();
      focusMessages();
    });
  }
  // Shift with a click adds a parent, and must not select the text in between.
  on("units", "mousedown", (event) => view.tab === "label" && event.shiftKey && event.preventDefault());
  const words = new Map([...plainTypes].reverse().map(([type, plain]) => [plain, type]));
  fill(
    byId("types"),
    [...words].reverse().map(([value, type]) => html("option", { value }, `${value} (${type})`)),
  );
}
