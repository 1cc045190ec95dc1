// Each dialogue's log of edits, which the browser remembers. An entry has a key of its own and is never changed or
// removed, so no tab can overwrite what another did. The key is `jaxdisc-edits-3:DIGEST:ID`, and ids sort by time.
//
//   labels      As merge.js has them. `mine` marks those that were made in this browser.
//   before      Where the entry is a step of the reader's: by unit, the links of each label that stood.
//   undoes      The id of the entry that this one takes back. Without labels, it strikes that one out.
//   downloaded  True where the entry marks a download. Its labels are those that the log lacked.

const EDITS = "jaxdisc-edits-3";
const byDigest = new Map(everyDialogue.map((dialogue) => [dialogue.digest, dialogue]));
const keysRead = new Set();
let latestTime = 0;
let unsaved = false; // some edits are in no download, and the browser would not keep them

const storedKeys = () => tried(() => Object.keys(localStorage), []);
const readJson = (key) => tried(() => JSON.parse(readItem(key)), null);
const byTime = (one, other) => (one.id < other.id ? -1 : Number(one.id > other.id));
const randomId = () => crypto.getRandomValues(new BigUint64Array(1))[0].toString(36).slice(-10);

// Later than every entry that this page knows, even if the clock was put back.
function newId() {
  latestTime = Math.max(Date.now(), latestTime + 1);
  return `${latestTime}-${randomId().slice(-4)}`;
}

function append(dialogue, id, entry) {
  const key = `${EDITS}:${dialogue.digest}:${id}`;
  keysRead.add(key);
  dialogue.log.push({ id, ...entry });
  if (!writeItem(key, JSON.stringify(entry))) unsaved = true;
}

// As [[dialogue, entry], ...]: those of one format that are new to this page, and have all of `lists`.
function newEntries(keys, format, lists) {
  return keys.flatMap((key) => {
    const [ownFormat, digest, id] = key.split(":");
    const dialogue = ownFormat === format && !keysRead.has(key) && byDigest.get(digest);
    const entry = dialogue && readJson(key);
    if (!lists.every((name) => Array.isArray(entry?.[name]))) return [];
    keysRead.add(key);
    latestTime = Math.max(latestTime, parseInt(id, 10) || 0);
    return [[dialogue, { id, ...entry }]];
  });
}

// Takes in the entries that are new to this page, and returns their dialogues.
function readEntries(keys = storedKeys()) {
  const changed = new Set();
  for (const [dialogue, entry] of newEntries(keys, EDITS, ["labels"])) {
    dialogue.log.push(entry);
    changed.add(dialogue);
  }
  for (const dialogue of changed) dialogue.log.sort(byTime);
  return changed;
}
