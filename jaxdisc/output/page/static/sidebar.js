// The list of dialogues, and what is known of the parser.

const severalSplits = new Set(dialogues.map(({ record }) => record.split)).size > 1;
const narrow = matchMedia("(max-width: 820px)"); // as in the style sheet
const parserName = contents.parser.name ? `parser “${contents.parser.name}”` : "parser";

// The id comes first, so that typing it in the list jumps there.
function optionText({ record, labels }) {
  const units = record.edus.length;
  const done = labels.own.size === units ? " ✓" : labels.own.size ? " ✎" : "";
  return `${record.id} (${severalSplits ? `${record.split}, ` : ""}${figure(units)})${done}`;
}

function showDialogues() {
  const list = byId("list");
  for (const dialogue of dialogues.filter(({ labels, listed }) => labels !== listed)) {
    dialogue.listed = dialogue.labels;
    list.options[dialogue.number].textContent = optionText(dialogue);
  }
  const size = narrow.matches || view.tab !== "heads" ? 1 : Math.min(dialogues.length, 6);
  if (list.size !== size) list.size = size;
  if (list.selectedIndex !== view.dialogue) list.selectedIndex = view.dialogue;
}

function parserNotes() {
  const { notes } = contents.parser;
  const text = notes.join(" ");
  return [
    "It can be wrong: a percentage says how sure it is of a link.",
    ...notes,
    /\bF1\b/.test(text) && TERMS.f1,
    /\bLAST\b/.test(text) && TERMS.last,
  ];
}

function buildSidebar() {
  fill(
    byId("list"),
    dialogues.map(({ number }) => html("option", { value: number })),
  );
  byId("dialogues").hidden = dialogues.length === 1 && !contents.sample;
  write("list-title", `${counted(dialogues.length, "dialogue")}`);
  write("sample", contents.sample ?? "");
  on("list", "change", ({ target }) => chooseDialogue(target.selectedIndex));
  write("scope", contents.scope ?? "");

  write("about-title", `About the guesses of the ${parserName}`);
  const notes = parserNotes().filter(Boolean);
  fill(
    byId("notes"),
    notes.map((note) => html("p", {}, note)),
  );
  narrow.addEventListener("change", showDialogues);
}
