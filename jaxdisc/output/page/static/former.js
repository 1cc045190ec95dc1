// What the browser remembers in formats 1 and 2, read as entries of the present one. The stored items stay as they are.
//
// Format 1 is `jaxdisc-labels-1:DIGEST`, with {unit: links}. Format 2 is `jaxdisc-edits-2:DIGEST:ID`, with:
//   on          Fingerprints of what the page had for the dialogue: its gold links, and those with --labels on top.
//   changes     [{unit, from, to}]: the unit's links as they stood and as they are to be; null is no label.
//   undoes      The id of the entry that these changes take back.
//   downloaded  The fingerprint of the labels, where the entry marks a download.
//   takenOver   True where the changes come from format 1.

// Of each unit's links: two 32-bit FNV-1a hashes with different primes.
function fingerprint(answers) {
  const written = (links) => links && [...new Set(links.map(({ x, type }) => `${x} ${type ?? ""}`))].sort().join("\n");
  const text = JSON.stringify(answers.map(written));
  const hash = (prime) => {
    let value = 0x811c9dc5;
    for (let index = 0; index < text.length; index++) value = Math.imul(value ^ text.charCodeAt(index), prime);
    return (value >>> 0).toString(36);
  };
  return hash(0x01000193) + hash(0x5bd1e995);
}

// What format 1 has and `log` has not taken over, as entries of format 2.
function ofFormat1(dialogue, log) {
  const former = readJson(`jaxdisc-labels-1:${dialogue.digest}`);
  if (!former) return [];
  const taken = new Map(log.flatMap((entry) => (entry.takenOver ? entry.changes.map((c) => [c.unit, c.to]) : [])));
  return dialogue.gold.flatMap((_, unit) => {
    const to = Array.isArray(former[unit]) ? former[unit] : null;
    const changes = [{ unit, from: taken.get(unit) ?? null, to }];
    return same(to, taken.get(unit)) ? [] : [{ id: fingerprint([to]), on: [], changes, takenOver: true }];
  });
}

// Downloads of that time have no history. An edit replaces such a file's label only where it surely came later.
function converted(dialogue, log) {
  const inFile = (unit) => dialogue.filed.get(unit) ?? [];
  const print = fingerprint(dialogue.gold.map((gold, unit) => verdict(inFile(unit)).links ?? gold));
  const source = log.findLastIndex(({ downloaded }) => downloaded === print); // the download that the file is
  const lastDownload = log.findLastIndex(({ downloaded }) => downloaded);
  const undone = new Set(log.map(({ undoes }) => undoes));
  const struck = new Set(log.slice(lastDownload + 1).flatMap(({ id }) => (undone.has(id) ? [id] : [])));
  const latest = new Map();

  return log.flatMap(({ id, on, changes, undoes, downloaded, takenOver }, index) => {
    if (struck.has(id) || struck.has(undoes)) return [];
    const made = (unit, links, seen) => {
      const earlier = [latest.get(unit) ?? [], inFile(unit).filter(hasNoHistory).filter(seen)].flat();
      latest.set(unit, { id: fingerprint([[{ x: id }]]), unit, links, replaces: ancestry(earlier), mine: true });
      return latest.get(unit);
    };
    if (downloaded) {
      const sent = index === source ? [...latest.values()].map((own) => [own, verdict(inFile(own.unit)).links]) : [];
      const givenUp = sent.filter(([own, links]) => !same(own.links, links));
      return [{ id, labels: givenUp.map(([{ unit }, links]) => made(unit, links, () => true)), downloaded: true }];
    }
    const later = !takenOver && (on.includes(print) || (source >= 0 && index > source));
    const labels = changes.map(({ unit, from, to }) =>
      made(unit, to, ({ links }) => later || (index > lastDownload && same(links, from))),
    );
    const before = changes.map(({ unit, from }) => [unit, [same(from, dialogue.gold[unit]) ? null : from]]);
    return [{ id, labels, undoes, before: takenOver ? undefined : Object.fromEntries(before) }];
  });
}

function readFormerEntries() {
  const keys = storedKeys();
  const logs = Map.groupBy(newEntries(keys, "jaxdisc-edits-2", ["on", "changes"]), ([dialogue]) => dialogue);
  for (const dialogue of keys.length ? everyDialogue : []) {
    const log = (logs.get(dialogue) ?? []).map(([, entry]) => entry).sort(byTime);
    log.push(...ofFormat1(dialogue, log));
    if (log.length) dialogue.former = converted(dialogue, log);
  }
}
