// The reader's place, kept after the # of the address.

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
    person: view.person || null,
    open: view.open ? 1 : null,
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
  tried(() => history.replaceState(null, "", address())); // a sandboxed frame may not
  writeTimes.push(performance.now());
  if (writeTimes.length > MOST_WRITES) writeTimes.shift();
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

// What the page does not have is passed over. Without `scrolled`, the line is shown whatever was at the top.
function followAddress(url, scrolled) {
  const parts = new URLSearchParams(new URL(url).hash.slice(1));
  const named = (dialogue) => [keyOf(dialogue), dialogue.record.id].includes(parts.get("dialogue"));
  const dialogue = dialogues.find(named) ?? currentDialogue();
  const unitIn = (name) => (/^\d+$/.test(parts.get(name)) ? unitNumbered(Number(parts.get(name)), dialogue) : null);
  if (!parts.size) return change({ unit: 0 });

  byId("search").value = parts.get("search") ?? "";
  change({
    tab: TABS.includes(parts.get("view")) ? parts.get("view") : view.tab,
    dialogue: dialogue.number,
    unit: unitIn("line") ?? 0,
    linking: null,
    thread: unitIn("thread"),
    person: parts.get("person") ?? "",
    open: parts.has("open"),
    fileLinks: parts.has("links") ? parts.get("links") === "file" : contents.opening.fileLinks,
    query: folded(byId("search").value.trim()),
    ...(contents.stores.length ? headInAddress(parts) : {}),
  });
  if (view.query) change({ match: firstMatchFromHere() });
  if (scrolled && unitIn("top") !== null) messageRows.scrollTo(unitIn("top"));
}
