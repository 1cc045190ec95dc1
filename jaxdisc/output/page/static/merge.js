// Merging labels three ways, as corpus/history.py does.
//
// A label is {id, unit, links, replaces}: `links` is null where one was removed, and `replaces` has the ids of all that
// it descends from. An id that starts with "=" is of a label that came with no history.

const spellings = new Map(Object.entries(contents.spellings));
const typeKey = (type) =>
  (spellings.get(type.replace(/[^\p{L}\p{N}]/gu, "").toLowerCase()) ?? type.trim()).toLowerCase();

const signature = (links) => [...new Set(links.map(({ x, type }) => `${x} ${typeKey(type ?? "")}`))].sort();
const same = (one, other) =>
  one && other ? one === other || signature(one).join("\n") === signature(other).join("\n") : !one && !other;
const hasNoHistory = ({ id }) => id.startsWith("=");
const ancestry = (labels) => [...new Set(labels.flatMap(({ id, replaces }) => [...replaces, id]))];
const byUnit = (labels) => Map.groupBy(labels, ({ unit }) => unit);

// Those of a unit's labels that no other replaces.
function standing(labels) {
  if (labels.length < 2) return labels;
  const replaced = new Set(labels.flatMap(({ replaces }) => replaces));
  return [...Map.groupBy(labels, ({ id }) => id)]
    .filter(([id]) => !replaced.has(id))
    .map(([, copies]) => Object.assign({}, ...copies, { replaces: [...new Set(copies.flatMap((c) => c.replaces))] }));
}

// What a unit's standing labels come to: {links, conflict}.
function verdict(labels) {
  if (labels.length < 2) return { links: labels[0]?.links ?? null };
  const given = labels.filter(({ links }) => links);
  const removals = labels.filter(({ links }) => !links);
  const removed = new Set(removals.flatMap(({ replaces }) => replaces));
  const contested = (label) => hasNoHistory(label) || label.replaces.some((id) => removed.has(id));
  const parents = new Set(given.map(({ links }) => String([...new Set(links.map(({ x }) => x))].sort())));
  if ((removals.length && given.some(contested)) || parents.size > 1) return { links: null, conflict: true };
  if (given.length < 2) return { links: given[0]?.links ?? null };

  const every = given.flatMap(({ links }) => links);
  let conflict = false;
  const links = [...Map.groupBy(every, ({ x }) => x).values()].map((copies) => {
    const types = copies.map(({ type }) => type).filter((type) => type?.trim());
    const differ = new Set(types.map(typeKey)).size > 1;
    conflict ||= differ;
    return { x: copies[0].x, y: copies[0].y, type: differ ? undefined : types[0] };
  });
  return { links, conflict };
}
