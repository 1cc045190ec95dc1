// The links that each view draws. Each has a kind: yours, given or guessed; and among the heads, correct, false,
// missed or predicted.

// Gold links repeat, and a repeat is neither drawn nor counted.
function ofKind(links, kind) {
  const first = (link, index) => links.findIndex(({ x }) => x === link.x) === index;
  return links.filter(first).map(({ x, y, type, origin }) => ({ x, y, type, origin, kind }));
}

const guessedLinks = cachedForEach(
  (dialogue) => [dialogue],
  ({ parsed, gold }) => {
    const links = parsed.map((link) => ({ ...link, kind: "guessed" }));
    return byDependent(links, gold.length);
  },
);

// A unit's known links, as in `threads`; without them, or without the file's links, the parser's likeliest.
const threadLinks = cachedForEach(
  (dialogue) => [dialogue.gold, guessedLinks(dialogue), view.fileLinks],
  (gold, guessed, fileLinks) => {
    const likeliest = (links) =>
      links.length > 1 ? links.toSorted((one, other) => one.confidence - other.confidence).slice(-1) : links;
    const given = (unit) => fileLinks && gold[unit] && ofKind(gold[unit], "given");
    return guessed.map((links, unit) => given(unit) || likeliest(links));
  },
);

// What a label would replace: all of a unit's gold links, else all the parser's.
const editableLinks = cachedForEach(
  (dialogue) => [dialogue.gold, guessedLinks(dialogue)],
  (gold, guessed) => guessed.map((links, unit) => (gold[unit] ? ofKind(gold[unit], "given") : links)),
);

// Where the parser's guesses have seen the known links, `scored` has those that have not.
const predictedLinks = () =>
  view.source === "parser" ? (currentDialogue().scored ?? currentDialogue().parsed) : headLinks();

// Against the gold links and the reader's own, as `jaxdisc evaluate` counts.
function judged(links, dialogue) {
  return byDependent(links, dialogue.gold.length).map((predicted, unit) => {
    const right = answer(dialogue, unit);
    if (!right) return predicted.map((link) => ({ ...link, kind: "predicted" }));
    const wrong = predicted.filter((link) => !right.some(({ x }) => x === link.x));
    const sought = ofKind(right, "missed").map((link) => {
      const found = predicted.find(({ x }) => x === link.x);
      return found ? { ...link, ...found, gold: link.type, kind: "correct" } : link;
    });
    return [...wrong.map((link) => ({ ...link, kind: "false" })), ...sought];
  });
}

// Which units some links connect: `leader(unit)` is the same for all of one part.
function connectedParts(units) {
  const leaders = range(0, units);
  const leader = (unit) => {
    while (leaders[unit] !== unit) unit = leaders[unit] = leaders[leaders[unit]];
    return unit;
  };
  return { leader, join: ({ x, y }) => (leaders[leader(y)] = leader(x)) };
}

// A known parent may stand later than its reply. No guess may close a cycle with such a link.
function withoutCycles(incoming) {
  if (!incoming.some((links) => links.some(({ x, y, kind }) => x > y && kind !== "guessed"))) return incoming;
  const { leader, join } = connectedParts(incoming.length);
  const kept = incoming.map((links) => links.filter(({ kind }) => kind !== "guessed"));
  kept.flat().forEach(join);
  const descends = (unit, ancestor) => {
    const above = new Set([unit]);
    for (const next of above) for (const { x } of kept[next]) above.add(x);
    return above.has(ancestor);
  };
  for (const link of incoming.flat().filter(({ kind }) => kind === "guessed")) {
    if (leader(link.x) === leader(link.y) && descends(link.x, link.y)) continue;
    kept[link.y].push(link);
    join(link);
  }
  return kept;
}

const BASE_LINKS = { conversations: threadLinks, label: editableLinks, heads: predictedLinks };

// For each unit, the links to it.
const drawnLinks = cachedForEach(
  (dialogue) => [view.tab, BASE_LINKS[view.tab](dialogue), dialogue.labels],
  (tab, base, { own }) => {
    if (tab === "heads") return judged(base, currentDialogue());
    return withoutCycles(base.map((links, unit) => (own.has(unit) ? ofKind(own.get(unit), "yours") : links)));
  },
);

// For each unit, the links from it.
const outgoingLinks = cached(
  () => [drawnLinks()],
  (incoming) => {
    const outgoing = incoming.map(() => []);
    for (const links of incoming) for (const link of links) outgoing[link.x].push(link);
    return outgoing;
  },
);
