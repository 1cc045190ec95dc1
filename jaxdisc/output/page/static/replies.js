// Below the conversations: the chosen message, what it replies to, and its replies.

const MOST_REPLIES = 50;

function linkFacts({ kind, type, confidence }) {
  const source = { yours: "your label", given: "given by the file" }[kind] ?? `${percent(confidence)} sure`;
  return [type && plainType(type), source].filter(Boolean).join(" · ");
}

function stepTo(unit) {
  if (unit === undefined) return;
  goTo(view.dialogue, unit);
  focusMessages();
}

const stepToParent = () => stepTo(parentOf(view.unit));
const stepToReply = () => stepTo(outgoingLinks()[view.unit][0]?.y);

function stepInThread(step) {
  const { units } = threadOfUnit()[view.unit];
  stepTo(units[rank(units, view.unit) + step]);
}

function relatives(name, key, links, end, none) {
  const rows = links.slice(0, MOST_REPLIES).map((link) => {
    const step = () => stepTo(link[end]);
    return button(step, span("line", quotation(link[end])), span("quiet", linkFacts(link)));
  });
  return html(
    "div",
    { id: end === "x" ? "parents" : "children" },
    html("h3", {}, name, " ", html("kbd", {}, key)),
    html("div", {}, rows.length ? rows : span("quiet", none), links.length > MOST_REPLIES && span("quiet", "and more")),
  );
}

function showReplies() {
  if (!shownUnits().length) {
    fill(byId("current"), ["No message of this dialogue passes the filters."]);
    return fill(byId("relatives"), []);
  }
  const { unit } = view;
  const thread = threadOfUnit()[unit];
  const alone = threadOfUnit()[view.thread] === thread;
  const toggle = () => {
    change(alone ? { thread: null } : { ...NO_FILTERS, thread: unit });
    focusMessages();
  };
  fill(byId("current"), [
    span("line", quotation(unit)),
    span("quiet", timeOf(unit)),
    button(toggle, alone ? "All threads" : `Only thread ${thread.number}`),
  ]);

  const replies = outgoingLinks()[unit];
  const name = `${openQuestions().has(unit) ? "Open: nobody else answered" : "Replies"} (${replies.length})`;
  fill(byId("relatives"), [
    relatives("Replies to", "←", drawnLinks()[unit], "x", "Nothing: it starts a thread."),
    relatives(name, "→", replies, "y", "None."),
  ]);
}
