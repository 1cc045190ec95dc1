// The label view. Every change of a label goes through `relabel`, which does nothing in the other views.

let redoable = [];
const passed = new Set(); // the unsure links that the reader has already been led to

const say = (text) => write("status", text);
// While the reader looks for a parent, the focus is on a candidate, and commands are for the unit being linked.
const subject = () => view.linking ?? view.unit;
const shownLinks = (unit) => drawnLinks()[unit].map(({ x, y, type }) => ({ x, y, type }));

function relabel(edits, changes = {}) {
  if (view.tab !== "label") return;
  recordStep(edits);
  redoable = [];
  change({ linking: null, ...changes });
}

// `labels` is [[unit, links or null], ...], in the current dialogue.
const label = (labels, changes) => relabel([[currentDialogue(), labels]], changes);
const labelAndGoOn = (links) => label([[subject(), links]], { unit: subject() + 1 });

// The first pick is a dependent, and the second its parent. A later unit cannot be that, so it is a new first pick.
function pickUnit(unit, another) {
  const y = view.linking;
  if (y === null || unit >= y) return change({ unit, linking: unit === y || unit === 0 ? null : unit });
  const links = shownLinks(y);
  const existing = links.find(({ x }) => x === unit);
  const others = another ? links.filter(({ x }) => x !== unit) : [];
  label([[y, another && existing ? others : [...others, existing ?? { x: unit, y }]]], { unit: y });
}

// Neither a gold link nor a unit that waits for a choice is a guess.
const isGuess = (dialogue, unit) => !answer(dialogue, unit) && !dialogue.labels.choices.has(unit);

function keepInSight() {
  const units = messageRows.inSight().filter((unit) => isGuess(currentDialogue(), unit));
  label(units.map((unit) => [unit, shownLinks(unit)]));
  const numbers = units.map((unit) => numberOf(unit));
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

// Before any step in this browser, the last one that the page came with.
function goToLastLabel() {
  const dialogue = withLatest("last").at(-1) ?? dialogues.findLast(({ labels }) => labels.own.size);
  const unit = dialogue.labels.last?.unit ?? [...dialogue.labels.own.keys()].reduce((a, b) => Math.max(a, b));
  goTo(dialogue.number, unit, { linking: null });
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
  keep: () => labelAndGoOn(shownLinks(subject())),
  thread: () => labelAndGoOn([]),
  unlabel: () => label([[subject(), null]], { unit: subject() }),
  rest: keepInSight,
  last: goToLastLabel,
  unsure: goToLeastSure,
  undo,
  redo,
  clear: clearDialogue,
};

function showEditor() {
  const { own } = currentDialogue().labels;
  const linking = view.linking !== null;
  byId("subject").classList.toggle("linking", linking);
  fill(byId("subject"), [
    span("line", quotation(subject())),
    span("quiet", linking ? "Now choose what it replies to. Shift adds a parent, Esc cancels." : "Enter links it."),
  ]);
  showLinksOfUnit();
  const canUndo = dialogues.some(({ labels }) => labels.step);
  byId("undo").disabled = !canUndo;
  byId("redo").disabled = !redoable.length;
  byId("last").disabled = !dialogues.some(({ labels }) => labels.own.size);
  byId("unlabel").disabled = !own.has(subject());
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
  suggestTypes();
}
