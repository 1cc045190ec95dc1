// Below the conversations: the chosen message, what it replies to, and its replies.

const MOST_REPLIES = 50;

const linkFacts = (link) => [link.type && plainType(link.type), linkSource(link)].filter(Boolean).join(" · ");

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
  if (!shownUnits().length) return ["current", "relatives"].forEach((id) => fill(byId(id), []));
  const { unit } = view;
  const thread = threadOfUnit()[unit];
  const url = currentDialogue().urls[unit];
  const read = () => {
    openPlace({ thread: unit, whole: false });
    focusMessages();
  };
  fill(byId("current"), [
    span("line", quotation(unit)),
    span("quiet", whenOf(unit)),
    url && html("a", { href: url, target: "_blank", rel: "noreferrer" }, "In the chat"),
    (view.thread === null || view.whole) && button(read, `Read thread ${thread.number}`),
  ]);

  const replies = outgoingLinks()[unit];
  fill(byId("relatives"), [
    relatives("Before: what it responds to", "←", drawnLinks()[unit], "x", "Nothing: it starts a thread."),
    relatives(`After: ${counted(replies.length, "response")} to it`, "→", replies, "y", "None."),
  ]);
}
