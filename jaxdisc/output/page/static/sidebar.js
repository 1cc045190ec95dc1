// The lists of dialogues and threads, and what is known of the parser.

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
  const size = narrow.matches ? 1 : Math.min(dialogues.length, 6);
  if (list.size !== size) list.size = size;
  if (list.selectedIndex !== view.dialogue) list.selectedIndex = view.dialogue;
}

const listedThreads = cached(
  () => [threadStarts(), isFiltered() && passingUnits()],
  (starts, passing) => {
    const wanted = passing && new Set(passing.map((unit) => threadOfUnit()[unit].units[0]));
    return wanted ? starts.filter((start) => wanted.has(start)) : starts;
  },
);

function paintThread(row, start) {
  const thread = threadOfUnit()[start];
  row.setAttribute("aria-selected", threadOfUnit()[view.unit] === thread);
  row.classList.toggle("only", isFiltered() && threadOfUnit()[view.thread] === thread);
  if (row.thread === thread) return;
  row.thread = thread;
  const people = new Set(thread.units.map((unit) => currentUnits()[unit].speaker));
  const facts = [counted(thread.units.length, "message"), clockAndDay(start).clock, [...people].slice(0, 6).join(", ")];
  fill(tint(row, thread), [
    html("p", {}, threadBadge(thread), html("bdi", {}, excerpt(currentUnits()[start].text))),
    html("p", { class: "quiet" }, facts.filter(Boolean).join(" · ")),
  ]);
}

const threadBadge = (thread) => tint(html("span", { class: "badge", title: "Thread" }, `T${thread.number}`), thread);

// Among the conversations, choosing a thread shows it alone, and choosing it again shows all.
function chooseThread(start, alone) {
  const shown = view.tab === "conversations" && alone;
  goTo(view.dialogue, start, shown ? { ...NO_FILTERS, thread: start } : { thread: null });
}

function toggleThread(start) {
  const isAlone = threadOfUnit()[view.thread] === threadOfUnit()[start];
  chooseThread(start, !isAlone);
}

const threadRows = new Rows(byId("threads"), {
  guess: () => 44,
  make: (start) => html("li", { id: `thread-${numberOf(start)}`, role: "option", click: () => toggleThread(start) }),
  paint: paintThread,
});

function threadKey(event) {
  const starts = listedThreads();
  const start = threadOfUnit()[view.unit].units[0];
  const next = { ArrowUp: starts[rank(starts, start) - 1], ArrowDown: starts[rank(starts, start + 1)] };
  if (event.key === "Enter" || event.key === " ") toggleThread(start);
  else if (!(event.key in next)) return;
  else if (next[event.key] !== undefined) chooseThread(next[event.key], view.thread !== null);
  event.preventDefault();
}

const listThreads = cached(
  () => [listedThreads()],
  (starts) => threadRows.setItems(starts),
);

function showThreads() {
  const start = threadOfUnit()[view.unit].units[0];
  write("threads-title", counted(listedThreads().length, "thread"));
  listThreads();
  threadRows.reveal(start);
  byId("threads").setAttribute("aria-activedescendant", `thread-${numberOf(start)}`);
}

function parserNotes() {
  const { notes, insteadOf } = contents.parser;
  const text = notes.join(" ");
  return [
    insteadOf && `It stands in for “${insteadOf}”, which reads the attention of a model that was not at hand.`,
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
  on("threads", "keydown", threadKey);

  write("about-title", `Guesses by the ${parserName}`);
  const notes = parserNotes().filter(Boolean);
  fill(
    byId("notes"),
    notes.map((note) => html("p", {}, note)),
  );
  narrow.addEventListener("change", showDialogues);
}
