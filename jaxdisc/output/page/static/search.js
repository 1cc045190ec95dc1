// Searching speakers, texts and ids in all dialogues, or in what the filters show; and going to a line.

const TITLE = -1; // as a unit: the dialogue's id

// Lower case of the same length as the composed text, so that a place in one is the same place in the other.
const folded = (text) => text.normalize("NFC").replaceAll("İ", "i").toLowerCase().replaceAll("ς", "σ");

const foldedUnits = (dialogue) =>
  (dialogue.folded ??= dialogue.record.edus.map(({ speaker, text }) => ({
    speaker: folded(speaker),
    text: folded(text),
  })));

// With its split where the reader typed one, as `fit` names dialogues.
const dialogueName = (dialogue) => (severalSplits || view.query.includes("/") ? keyOf(dialogue) : dialogue.record.id);

function countIn(text, query) {
  let count = 0;
  for (let at = text.indexOf(query); at >= 0; at = text.indexOf(query, at + query.length)) count++;
  return count;
}

// `places` has {dialogue, unit, before} for each unit with a match, where `before` counts all earlier matches.
const matches = cached(
  () => [view.query, isFiltered() && shownUnits()],
  (query, shown) => {
    const places = [];
    let total = 0;
    const add = (dialogue, unit, count) => {
      if (count) places.push({ dialogue: dialogue.number, unit, before: total });
      total += count;
    };
    for (const dialogue of !query ? [] : shown ? [currentDialogue()] : dialogues) {
      const units = foldedUnits(dialogue);
      if (!shown && dialogues.length > 1) add(dialogue, TITLE, countIn(folded(dialogueName(dialogue)), query));
      for (const unit of shown || units.keys()) {
        add(dialogue, unit, countIn(units[unit].speaker, query) + countIn(units[unit].text, query));
      }
    }
    return { places, total };
  },
);

const currentMatch = cached(
  () => [matches(), view.match],
  ({ places }, match) => places.findLast(({ before }) => before <= match),
);

// Which of a unit's matches is the current one, or -1.
function matchWithin(unit) {
  const place = currentMatch();
  return place?.dialogue === view.dialogue && place.unit === unit ? view.match - place.before : -1;
}

// The text with each match marked, and match number `current` more strongly.
function marked(text, current = -1) {
  const { query } = view;
  if (!query) return text;
  const composed = text.normalize("NFC");
  const pieces = [];
  let start = 0;
  for (const [number, gap] of folded(text).split(query).entries()) {
    if (number) {
      const look = number - 1 === current ? { class: "current" } : {};
      pieces.push(html("mark", look, composed.slice(start, (start += query.length))));
    }
    pieces.push(composed.slice(start, (start += gap.length)));
  }
  return pieces;
}

function goToMatch(match) {
  const { total } = matches();
  if (!total) return change({ match: 0 });
  view.match = (match + total) % total;
  const { dialogue, unit } = currentMatch();
  goTo(dialogue, Math.max(unit, 0));
  byId("units").querySelector("mark.current")?.scrollIntoView({ block: "nearest" }); // in a very long message
}

function firstMatchFromHere() {
  const later = ({ dialogue, unit }) => (dialogue - view.dialogue || Math.max(unit, 0) - view.unit) >= 0;
  return matches().places.find(later)?.before ?? 0;
}

function search() {
  view.query = folded(byId("search").value.trim());
  goToMatch(firstMatchFromHere());
}

function focusSearch() {
  byId("search").focus();
  byId("search").select();
}

function showSearch() {
  const { total } = matches();
  view.match = Math.min(view.match, Math.max(0, total - 1));
  const count = total ? `${figure(view.match + 1)} of ${figure(total)}` : "No match";
  write("found", view.query ? count : "");
  byId("next-match").disabled = byId("previous-match").disabled = !total;
  const name = dialogueName(currentDialogue());
  fill(byId("title"), [dialogues.length > 1 && !isFiltered() ? marked(name, matchWithin(TITLE)) : name]);
}

function goToLine({ target, key }) {
  if (key !== "Enter") return target.setCustomValidity("");
  const unit = unitNumbered(Number(target.value.match(/^\s*#?(\d+)\s*$/)?.[1]));
  if (unit === null) {
    const held = currentDialogue().threads ? " that this page holds" : "";
    target.setCustomValidity(`Give a number from ${numberOf(0)} to ${numberOf(currentUnits().length - 1)}${held}.`);
    return target.reportValidity();
  }
  target.value = "";
  goTo(view.dialogue, unit);
  focusMessages();
}

function buildSearch() {
  on("search", "focus", () => dialogues.forEach(foldedUnits)); // so that the first letter does not wait for it
  on("search", "input", search);
  on("search", "keydown", (event) => {
    if (event.key === "Enter") goToMatch(view.match + (event.shiftKey ? -1 : 1));
    else if (event.key === "Escape") focusMessages();
    else return;
    event.preventDefault();
  });
  on("next-match", "click", () => goToMatch(view.match + 1));
  on("previous-match", "click", () => goToMatch(view.match - 1));
  on("line", "keydown", goToLine);
}
