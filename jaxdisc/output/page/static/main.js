// Starting the page, and drawing it again after a change. What is costly to work out is cached by its inputs.

const TABS = ["conversations", "label", ...(contents.stores.length ? ["heads"] : [])];

const showTab = cached(
  () => [view.tab],
  (tab) => {
    document.body.className = `in-${tab}`;
    for (const part of document.querySelectorAll("[data-tabs]")) part.hidden = !part.dataset.tabs.includes(tab);
    for (const choice of byId("tabs").children) choice.setAttribute("aria-pressed", choice.value === tab);
  },
);

const PARTS = {
  conversations: [showFilters, showReplies],
  label: [showEditor],
  heads: [showHeatmaps, showChoiceOfHead, showSource, showScores, showMatrix],
};

// The list scrolls to the focus only if the changes move or may hide it.
function change(changes) {
  Object.assign(view, changes);
  const units = shownUnits();
  view.unit = units[Math.min(rank(units, view.unit), units.length - 1)] ?? 0;
  const moved = ["unit", "tab", ...Object.keys(NO_FILTERS)].some((name) => name in changes);

  say("");
  showTab();
  byId("about").hidden = view.tab === "heads" && view.source !== "parser";
  showProgress();
  showChoices();
  showDialogues();
  showSearch();
  for (const show of PARTS[view.tab]) show();
  showMessages(!moved);
  if (view.tab !== "heads") showThreads();
  keepAddress();
}

// Filters that would hide the unit are lifted.
function goTo(dialogue, unit, changes = {}) {
  if (dialogue !== view.dialogue) Object.assign(view, { dialogue, linking: null, thread: null, person: "" });
  Object.assign(view, changes);
  change({ ...(shownUnits().includes(unit) ? {} : NO_FILTERS), unit });
}

const chooseDialogue = (dialogue) => change({ dialogue, unit: 0, linking: null, thread: null, person: "" });

function stepDialogue(step) {
  if (dialogues[view.dialogue + step]) chooseDialogue(view.dialogue + step);
  focusMessages();
}

function buildTabs() {
  for (const choice of byId("tabs").children) {
    choice.hidden = !TABS.includes(choice.value);
    choice.addEventListener("click", () => {
      change({ tab: choice.value, linking: null });
      if (choice.value !== "heads") focusMessages();
    });
  }
}

document.title = `${contents.title} · jaxdisc`;
write("name", contents.title);
restoreLabels();
buildTheme();
buildTabs();
buildSidebar();
buildFilters();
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
addEventListener("hashchange", ({ newURL }) => followAddress(newURL, false));

followAddress(location.href, performance.getEntriesByType("navigation")[0]?.type !== "navigate");
if (view.tab !== "heads") focusMessages();
