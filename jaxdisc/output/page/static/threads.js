// The threads and open questions of the links that are drawn, as `jaxdisc threads` finds them.

// The nearest earlier one, or else the nearest later one.
function parentOf(unit) {
  const parents = drawnLinks()[unit].map(({ x }) => x);
  const earlier = parents.filter((parent) => parent < unit);
  return earlier.length ? Math.max(...earlier) : parents.sort((one, other) => one - other)[0];
}

// On a page of some threads, each has its number in the whole log, and a part that labels split off is 7.1.
function threadNumbering({ threads }) {
  const uses = new Map();
  return (start, count) => {
    if (!threads) return count;
    const earlier = uses.get(threads[start]) ?? 0;
    uses.set(threads[start], earlier + 1);
    return earlier ? `${threads[start]}.${earlier}` : threads[start];
  };
}

// For each unit its thread, {number, units, colour}. A thread keeps its colour while labels change the others.
const threadOfUnit = cached(
  () => [drawnLinks(), currentDialogue()],
  (incoming, dialogue) => {
    const { leader, join } = connectedParts(incoming.length);
    for (const links of incoming) links.forEach(join);
    const number = threadNumbering(dialogue);
    const byLeader = new Map();
    const ofUnit = incoming.map((_, unit) => {
      const key = leader(unit);
      if (!byLeader.has(key)) byLeader.set(key, { number: number(unit, byLeader.size), units: [] });
      byLeader.get(key).units.push(unit);
      return byLeader.get(key);
    });
    const threads = [...byLeader.values()];
    const colours = (dialogue.colours ??= new Map());
    for (const thread of threads.filter(({ units }) => units.length > 1)) {
      if (!colours.has(thread.units[0])) colours.set(thread.units[0], colours.size);
      thread.colour = colours.get(thread.units[0]);
    }
    return ofUnit;
  },
);

// The first unit of each thread, but for notices that nobody replies to.
const threadStarts = cached(
  () => [threadOfUnit(), currentDialogue()],
  (threads, { notices }) =>
    range(0, threads.length).filter((unit) => {
      const { units } = threads[unit];
      return units[0] === unit && (units.length > 1 || !notices.has(unit));
    }),
);

// `open_questions`, from how much each unit says and how much an answer to it needs to say.
const openQuestions = cached(
  () => [drawnLinks(), currentDialogue()],
  (incoming, { says, needs, record: { edus } }) => {
    const said = Array.from(says, Number);
    const heard = said.map(() => 0);
    const waiting = incoming.flat();
    while (waiting.length) {
      const { x: parent, y: unit } = waiting.pop();
      const before = heard[parent] + said[parent];
      const followsUp = edus[parent].speaker.trim() === edus[unit].speaker.trim();
      heard[parent] = Math.max(heard[parent], followsUp ? heard[unit] : said[unit]);
      if (followsUp) said[parent] = Math.max(said[parent], said[unit]);
      if (heard[parent] + said[parent] > before) waiting.push(...incoming[parent]);
    }
    return new Set(range(0, incoming.length).filter((unit) => heard[unit] < Number(needs[unit])));
  },
);
