// The reader's place, kept after the # of the address. Opening an entry is a step of the browser's history.

// Browsers refuse a page that changes its address too often.
const MOST_WRITES = 40;
const WRITES_WITHIN = 10_000; // milliseconds
const PAUSE = 300;
const writeTimes = [];
let addressTimer;

function address() {
  const inHeads = view.tab === "heads";
  const parts = {
    view: view.tab,
    dialogue: keyOf(currentDialogue()),
    line: numberOf(view.unit),
    top: messageRows.topItem ? numberOf(messageRows.topItem) : null,
    thread: view.thread === null ? null : numberOf(view.thread),
    all: view.whole ? 1 : null,
    pane: narrow.matches ? view.pane : null,
    list: view.list === contents.opening.list ? null : view.list,
    person: view.person === contents.opening.person ? null : view.person,
    mentions: view.mentions ? 1 : null,
    since: view.since === openingSpan.since ? null : view.since,
    until: view.until === openingSpan.until ? null : view.until,
    status: view.status || null,
    links: view.fileLinks === contents.opening.fileLinks ? null : view.fileLinks ? "file" : "parser",
    search: byId("search").value || null,
    store: (inHeads && view.store) || null,
    head: inHeads ? (view.head === "local" ? "local" : headName(currentStore(), view.head)) : null,
    source: inHeads ? view.source : null,
  };
  return `#${new URLSearchParams(Object.entries(parts).filter(([, value]) => value !== null))}`;
}

function writeAddress() {
  if (location.hash === address()) return;
  tried(() => history.replaceState(isOpened() ? history.state : null, "", address())); // a sandboxed frame may not
  writeTimes.push(performance.now());
  if (writeTimes.length > MOST_WRITES) writeTimes.shift();
}

function openPlace(changes) {
  if (!isOpened() || (narrow.matches && view.pane === "list")) {
    writeAddress();
    tried(() => history.pushState({ fromList: true }, ""));
  }
  change({ pane: "messages", ...changes });
  writeAddress();
}

function goBack() {
  if (history.state?.fromList) history.back();
  else change({ ...CLOSED, pane: "list" });
}

function keepAddressLater() {
  clearTimeout(addressTimer);
  addressTimer = setTimeout(writeAddress, PAUSE);
}

function keepAddress() {
  const tooOften = writeTimes.length === MOST_WRITES && performance.now() - writeTimes[0] < WRITES_WITHIN;
  if (tooOften) keepAddressLater();
  else writeAddress();
}

function headInAddress(parts) {
  const store = contents.stores[parts.get("store")] ? Number(parts.get("store")) : 0;
  const lanes = range(0, contents.stores[store].measures.das.length);
  const lane = lanes.find((lane) => headName(contents.stores[store], lane) === parts.get("head"));
  const head = parts.get("head") === "local" ? "local" : lane;
  return head === undefined ? {} : { store, head, source: parts.get("source") === "parser" ? "parser" : "head" };
}

function filtersInAddress(parts) {
  const isOn = (name) => parts.has(name) && !["0", "false"].includes(parts.get(name));
  const chosen = (name, isValid, otherwise) =>
    parts.has(name) && isValid(parts.get(name)) ? parts.get(name) : otherwise;
  const isOption = (id) => (value) => [...byId(id).options].some((option) => option.value === value);
  const { list, person } = contents.opening;
  const otherList = parts.has("open") ? (isOn("open") ? "questions" : "threads") : list;
  return {
    list: chosen("list", (name) => Object.hasOwn(LISTS, name), otherList),
    person: chosen("person", isOption("person"), person),
    mentions: isOn("mentions"),
    since: chosen("since", (text) => !text || isTime(text), openingSpan.since),
    until: chosen("until", (text) => !text || isTime(text), openingSpan.until),
    status: chosen("status", isOption("thread-status"), ""),
    whole: isOn("all"),
  };
}

// What the page does not have is passed over.
function followAddress(url) {
  const parts = new URLSearchParams(new URL(url).hash.slice(1));
  const named = (dialogue) => [keyOf(dialogue), dialogue.record.id].includes(parts.get("dialogue"));
  const dialogue = dialogues.find(named) ?? currentDialogue();
  const unitIn = (name) => (/^\d+$/.test(parts.get(name)) ? unitNumbered(Number(parts.get(name)), dialogue) : null);
  if (!parts.size) return view.tab === "conversations" ? filter({ unit: 0 }) : change({ unit: 0 });

  const tab = TABS.includes(parts.get("view")) ? parts.get("view") : view.tab;
  const isInside = tab === "label" || unitIn("line") || parts.has("thread") || parts.has("search");
  const top = unitIn("top");
  // Where only the line was typed anew, it is shown whatever was at the top.
  const isScrolled = top !== null && (top !== messageRows.topItem || isOpened() || unitIn("line") === view.unit);
  byId("search").value = parts.get("search") ?? "";
  change({
    tab,
    pane: parts.get("pane") === "list" || (!parts.has("pane") && !isInside) ? "list" : "messages",
    dialogue: dialogue.number,
    unit: unitIn("line") ?? 0,
    linking: null,
    thread: unitIn("thread"),
    ...filtersInAddress(parts),
    fileLinks: parts.has("links") ? parts.get("links") === "file" : contents.opening.fileLinks,
    query: byId("search").value.trim(),
    ...(contents.stores.length ? headInAddress(parts) : {}),
  });
  if (view.query) change({ match: firstMatchFromHere() });
  if (isScrolled) messageRows.scrollTo(top);
}
