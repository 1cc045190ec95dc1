// The keyboard. Typing in a field or in a list of the sidebar never changes a label.

// The Latin letter on the key; on a layout of another script, the one that is in its place.
function letterOf({ key, code }) {
  if (/^[ -~]$/.test(key)) return key.toUpperCase();
  return /^Key[A-Z]$/.test(code) ? code.at(-1) : "";
}

function moveFocus(rows) {
  const units = shownUnits();
  if (units.length) change({ unit: units[clamp(rank(units, view.unit) + rows, 0, units.length - 1)] });
}

function movement({ key, shiftKey }) {
  const page = () => Math.max(1, messageRows.inSight().length - 1);
  const inThread = shiftKey && view.tab === "conversations";
  const moves = {
    ArrowUp: () => (inThread ? stepInThread(-1) : moveFocus(-1)),
    ArrowDown: () => (inThread ? stepInThread(1) : moveFocus(1)),
    PageUp: () => moveFocus(-page()),
    PageDown: () => moveFocus(page()),
    Home: () => moveFocus(-Infinity),
    End: () => moveFocus(Infinity),
    ArrowLeft: stepToParent,
    ArrowRight: stepToReply,
  };
  const linking = {
    Enter: () => pickUnit(view.unit, shiftKey),
    " ": () => pickUnit(view.unit, shiftKey),
  };
  return moves[key] ?? (view.tab === "label" ? linking[key] : undefined);
}

function labelCommand(event, letter) {
  if (event.ctrlKey || event.metaKey) {
    const id = { Z: event.shiftKey ? "redo" : "undo", Y: "redo" }[letter];
    return id && (() => byId(id).click());
  }
  if (event.key === "Escape") return () => change({ unit: subject(), linking: null });
  const action = /^[A-Z]$/.test(letter) && byId("actions").querySelector(`[aria-keyshortcuts=${letter}]`);
  // The reader may have scrolled away from the focus, and must see what a key changes.
  const unseen =
    ["keep", "thread", "unlabel"].includes(action?.id) &&
    view.linking === null &&
    !messageRows.inSight().includes(view.unit);
  if (unseen) return showFocusFirst;
  return action && (() => action.click());
}

function showFocusFirst() {
  change({ unit: view.unit });
  messageRows.elements.get(view.unit).scrollIntoView({ block: "nearest" });
  say(`#${numberOf(view.unit)} has the focus. Press again to label it.`);
}

function command(event) {
  const { target, ctrlKey, metaKey, altKey } = event;
  if (target.matches("input:not([type=radio], [type=checkbox])")) return null;
  if (event.key === "/" && !metaKey && ctrlKey === altKey) return focusSearch; // with AltGr too
  if (altKey) return null;

  const letter = letterOf(event);
  // The browser's own search would see only the rows in sight. A second Ctrl+F, from the field, opens it all the same.
  if (letter === "F" && (ctrlKey || metaKey)) return focusSearch;
  if (target.matches("select")) return null;
  if (view.tab === "conversations" && !ctrlKey && !metaKey) {
    if (letter === "J" || letter === "K") return () => stepEntry(letter === "J" ? 1 : -1);
    if (event.key === "Escape" && isOpened()) return goBack;
  }
  if (target === byId("entries")) return null;
  const labelling = view.tab === "label" && labelCommand(event, letter);
  if (labelling || ctrlKey || metaKey) return labelling;
  if (letter === "N" || letter === "P") return () => stepDialogue(letter === "N" ? 1 : -1);
  if (target === byId("units")) return movement(event);
  // Elsewhere, Enter and Space belong to what has the focus, and among the heads so do the arrows.
  const presses = target !== document.body && ["Enter", " "].includes(event.key);
  return view.tab !== "heads" && !presses && movement(event);
}

function buildKeys() {
  addEventListener("keydown", (event) => {
    const action = command(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
