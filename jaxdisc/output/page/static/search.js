// Searching speakers, texts and ids in what is shown of all dialogues; and going to a number or a time.

const TITLE = -1; // as a unit: the dialogue's id
// Accents but for the breve of й, and Arabic vowel signs, hamza and tatweel.
const IGNORED = /[\u0300-\u0305\u0307-\u036f\u0640\u064b-\u065f\u0670]/g;
const SAME_LETTER = { ς: "σ", ı: "i", ٱ: "ا", ى: "ي", ی: "ي", ة: "ه", ک: "ك", "’": "'" };

// Without what people type in several ways.
function folded(text) {
  if (/^[\0-\x7f]*$/.test(text)) return text.toLowerCase();
  const plain = text.normalize("NFKD").toLowerCase().replace(IGNORED, "");
  return plain.replace(/[ςıٱىیةک’]/g, (letter) => SAME_LETTER[letter]).normalize("NFC");
}

const foldedUnits = (dialogue) =>
  (dialogue.folded ??= dialogue.record.edus.map(({ speaker, text }) => ({
    speaker: folded(speaker),
    text: folded(text),
  })));

// The words of the search, in any order. Those between quotation marks are one.
const soughtWords = cached(
  () => [view.query],
  (query) => [...folded(query).matchAll(/"([^"]+)"?|[^\s"]+/g)].map(([word, phrase]) => phrase ?? word),
);

// With its split where the reader typed one, as `fit` names dialogues.
const dialogueName = (dialogue) => (severalSplits || view.query.includes("/") ? keyOf(dialogue) : dialogue.record.id);

// Each is {dialogue, unit}.
const everyMatch = cached(
  () => [soughtWords()],
  (words) =>
    (words.length ? dialogues : []).flatMap((dialogue) => {
      const name = folded(dialogueName(dialogue));
      const units = dialogues.length > 1 && words.every((word) => name.includes(word)) ? [TITLE] : [];
      foldedUnits(dialogue).forEach(({ speaker, text }, unit) => {
        if (words.every((word) => text.includes(word) || speaker.includes(word))) units.push(unit);
      });
      return units.map((unit) => ({ dialogue: dialogue.number, unit }));
    }),
);

const matches = cached(
  () => [everyMatch(), isFiltered(), view.thread !== null && shownUnits(), labelsResolved, ...filterInputs()],
  (every, filtered) =>
    filtered ? every.filter(({ dialogue, unit }) => has(shownUnits(dialogues[dialogue]), unit)) : every,
);

function isCurrentMatch(unit) {
  const place = matches()[view.match];
  return place?.dialogue === view.dialogue && place.unit === unit;
}

// The text with each word marked, and more strongly in the current match.
function marked(text, current) {
  const words = soughtWords();
  if (!words.length || !words.some((word) => folded(text).includes(word))) return text;
  const letters = text.normalize("NFC").match(/\P{M}\p{M}*|\p{M}+/gu);
  const plain = letters.map(folded);
  const owners = plain.flatMap((own, index) => Array(own.length).fill(index));
  const whole = plain.join("");
  const found = letters.map(() => false);
  for (const word of words) {
    for (let at = whole.indexOf(word); at >= 0; at = whole.indexOf(word, at + word.length)) {
      found.fill(true, owners[at], owners[at + word.length - 1] + 1);
    }
  }
  const starts = range(0, letters.length).filter((index) => found[index] !== found[index - 1]);
  return starts.map((start, index) => {
    const piece = letters.slice(start, starts[index + 1]).join("");
    return found[start] ? html("mark", current ? { class: "current" } : {}, piece) : piece;
  });
}

function goToMatch(match) {
  const total = matches().length;
  if (!total) return change({ match: 0 });
  view.match = (match + total) % total;
  const { dialogue, unit } = matches()[view.match];
  goTo(dialogue, Math.max(unit, 0));
  byId("units").querySelector("mark.current")?.scrollIntoView({ block: "nearest" }); // in a very long message
}

function firstMatchFromHere(among = matches()) {
  const later = ({ dialogue, unit }) => (dialogue - view.dialogue || Math.max(unit, 0) - view.unit) >= 0;
  return Math.max(0, among.findIndex(later));
}

function search() {
  view.query = byId("search").value.trim();
  goToMatch(firstMatchFromHere());
}

function searchOutside() {
  const inside = new Set(matches());
  const outside = everyMatch().filter((match) => !inside.has(match));
  const first = outside[firstMatchFromHere(outside)];
  goTo(first.dialogue, Math.max(first.unit, 0), { match: everyMatch().indexOf(first) });
}

function focusSearch() {
  if (view.pane === "list") change({ pane: "messages" });
  byId("search").focus();
  byId("search").select();
}

function showSearch() {
  const total = matches().length;
  const outside = everyMatch().length - total;
  view.match = Math.min(view.match, Math.max(0, total - 1));
  const count = total ? `${figure(view.match + 1)} of ${figure(total)}` : outside ? "None here" : "No match";
  write("found", view.query ? count : "");
  byId("outside").hidden = !outside;
  write("outside", `${figure(outside)} more outside the ${view.thread === null ? "filter" : "thread"}`);
  byId("next-match").disabled = byId("previous-match").disabled = !total;
  const name = dialogueName(currentDialogue());
  fill(byId("title"), [dialogues.length > 1 && !isFiltered() ? marked(name, isCurrentMatch(TITLE)) : name]);
}

function goToLine({ target, key }) {
  if (key !== "Enter") return target.setCustomValidity("");
  const text = target.value.trim();
  const digits = text.match(/^#?\s*(\d+|\d{1,3}(?:[,.'\s]\d{3})+)$/)?.[1].replace(/\D/g, "");
  const unit = digits ? unitNumbered(Number(digits)) : null;
  const place = unit === null ? placeAt(text) : [view.dialogue, unit];
  if (!place) {
    const dialogue = currentDialogue();
    const held = dialogue.threads ? " that this page holds" : "";
    const timed = dialogue.seconds?.findIndex((seconds) => seconds !== null) ?? -1;
    const time = timed < 0 ? "" : `, or a time such as ${typedTime(timed, dialogue)}`;
    target.setCustomValidity(
      `Give a number from ${numberOf(0)} to ${numberOf(dialogue.gold.length - 1)}${held}${time}.`,
    );
    return target.reportValidity();
  }
  target.value = "";
  goTo(...place);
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
  on("outside", "click", searchOutside);
  on("line", "keydown", goToLine);
  if (byId("span").hidden) byId("line").placeholder = "Go to #";
}
