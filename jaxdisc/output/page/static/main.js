// Starting the page, and drawing it again after a change. What is costly to work out is cached by its inputs.

const TABS = ["conversations", "label", ...(contents.stores.length ? ["heads"] : [])];

const showTab = cached(
  () => [view.tab, view.pane],
  (tab, pane) => {
    document.body.className = `in-${tab} at-${pane}`;
    for (const choice of byId("panes").children) choice.setAttribute("aria-pressed", choice.value === pane);
    for (const part of document.querySelectorAll("[data-tabs]")) part.hidden = !part.dataset.tabs.includes(tab);
    for (const choice of byId("tabs").children) choice.setAttribute("aria-pressed", choice.value === tab);
  },
);

const PARTS = {
  conversations: [showFilters, showOpened, showReplies],
  label: [showEditor],
  heads: [showHeatmaps, showChoiceOfHead, showSource, showScores, showMatrix],
};

// The list scrolls to the focus only if the changes move or may hide it.
function change(changes) {
  Object.assign(view, changes);
  const units = shownUnits();
  view.unit = units[Math.min(rank(units, view.unit), units.length - 1)] ?? 0;
  const moved = ["unit", "tab", "pane", ...Object.keys(CLOSED)].some((name) => name in changes);

  say("");
  showTab();
  byId("about").hidden = view.tab === "heads" && view.source !== "parser";
  showProgress();
  showChoices();
  showDialogues();
  showSearch();
  if (view.tab !== "heads") showList(!moved);
  for (const show of PARTS[view.tab]) show();
  showMessages(!moved);
  keepAddress();
}

// A unit that the filters would hide is shown among all messages, from where the reader can go back.
function goTo(dialogue, unit, changes = {}) {
  const place = { ...(dialogue === view.dialogue ? {} : { dialogue, linking: null, thread: null }), unit, ...changes };
  const isShown = changes.tab === "label" || has(shownUnits(dialogues[dialogue]), unit);
  if (isShown) change(place);
  else openPlace({ ...place, whole: true });
}

const chooseDialogue = (dialogue) => change({ dialogue, unit: 0, linking: null, ...CLOSED });

function stepDialogue(step) {
  if (dialogues[view.dialogue + step]) chooseDialogue(view.dialogue + step);
  focusMessages();
}

function buildTabs() {
  for (const choice of byId("tabs").children) {
    choice.hidden = !TABS.includes(choice.value);
    choice.addEventListener("click", () => {
      change({ tab: choice.value, linking: null, pane: "messages" });
      if (choice.value !== "heads") focusMessages();
    });
  }
  for (const choice of byId("panes").children) choice.addEventListener("click", () => change({ pane: choice.value }));
}

document.title = `${contents.title} · jaxdisc`;
write("name", contents.title);
restoreLabels();
buildTheme();
buildTabs();
buildSidebar();
buildFilters();
buildLists();
buildSearch();
buildEditor();
buildChoices();
buildKeys();
if (contents.stores.length) {
  buildHeads();
  buildSources();
}
on("download", "click", downloadLabels);
on("units", "scroll", keepAddressLater);
// By now, a late `writeAddress` may have put the old place back in `location`.
addEventListener("hashchange", ({ newURL }) => followAddress(newURL));

Object.assign(view, openingSpan);
followAddress(location.href);
if (view.tab !== "heads") focusMessages();
