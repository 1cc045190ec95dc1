// The threads of the links that are drawn, with what `jaxdisc threads` says of them where that still holds.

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

// For each unit its thread, {number, units, colour, title, status}. It keeps its colour while labels change others.
const threadOfUnit = cachedForEach(
  (dialogue) => [drawnLinks(dialogue), dialogue],
  (incoming, dialogue) => {
    const { leader, join } = connectedParts(incoming.length);
    for (const links of incoming) links.forEach(join);
    const number = threadNumbering(dialogue);
    const threads = [];
    const byLeader = Array(incoming.length);
    const ofUnit = incoming.map((_, unit) => {
      const key = leader(unit);
      if (!byLeader[key]) threads.push((byLeader[key] = { number: number(unit, threads.length), units: [] }));
      byLeader[key].units.push(unit);
      return byLeader[key];
    });
    for (const thread of threads) {
      const listed = dialogue.index[thread.units[0]]; // [title, status, size]
      thread.title = listed?.[0];
      thread.status = listed?.[2] === thread.units.length ? listed[1] : undefined;
    }
    const colours = (dialogue.colours ??= new Map());
    for (const thread of threads.filter(({ units }) => units.length > 1)) {
      if (!colours.has(thread.units[0])) colours.set(thread.units[0], colours.size);
      thread.colour = colours.get(thread.units[0]);
    }
    return ofUnit;
  },
);

// By unit, {status, units}. A question is struck out where the reader has since linked somebody else's message to it.
const openQuestions = cachedForEach(
  (dialogue) => [dialogue, dialogue.labels, threadLinks(dialogue)],
  ({ questions, filed, record: { edus } }, { own }, guessed) => {
    const open = new Map(questions);
    for (const [unit, links] of own) {
      const before = verdict(filed.get(unit) ?? []).links ?? guessed[unit];
      const added = links.filter(({ x }) => !before.some((link) => link.x === x));
      for (const { x } of added) if (personOf(edus[x]) !== personOf(edus[unit])) open.delete(x);
    }
    return open;
  },
);

// By unit, what it is to an answered question.
const answerRoles = cachedForEach(
  ({ answers }) => [answers],
  (answered) => {
    const roles = new Map();
    for (const [, answers, thanks] of answered) {
      roles.set(thanks, "confirms");
      answers.forEach((unit, index) => roles.set(unit, index || answers.length === 1 ? "answer" : "best answer"));
    }
    return roles;
  },
);
