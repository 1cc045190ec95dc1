// Below the label view's messages: each link of a unit, with a field for its type.

const typesInUse = () => dialogues.flatMap(({ labels }) => [...labels.own.values()].flat().map(({ type }) => type));

// Plain words stand for their type, and any spelling for the one in use. Other text is a type of the reader's own.
function typeNamed(words) {
  const key = typeKey(words);
  const isMeant = (type) => type && (typeKey(type) === key || plainType(type).toLowerCase() === key);
  return plainTypes.has(words)
    ? words
    : ([...plainTypes.keys(), ...typesInUse()].find(isMeant) ?? (words || undefined));
}

// Typing changes nothing until Enter, a suggestion or leaving the field confirms it.
function typeField({ x, y }) {
  const dialogue = currentDialogue();
  const confirm = () => {
    if (field.value.trim() === field.defaultValue || dialogue !== currentDialogue()) return;
    const type = typeNamed(field.value.trim());
    field.value = field.defaultValue = type ? plainType(type) : "";
    const links = shownLinks(y).map((link) => (link.x === x ? { ...link, type } : link));
    label([[y, links]], y === view.linking ? { unit: y } : {});
  };
  const keydown = (event) => {
    if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
    if (event.key === "Escape") field.value = field.defaultValue;
    confirm();
    focusMessages();
  };
  const name = `The type of the link to #${numberOf(x)}`;
  const look = { class: "type", placeholder: "Type (optional)", "aria-label": name };
  const field = html("input", { ...look, list: "types", change: confirm, keydown });
  return field;
}

function linkChip(link) {
  const remove = () => {
    label([[link.y, shownLinks(link.y).filter(({ x }) => x !== link.x)]], { unit: link.y });
    focusMessages();
  };
  const name = `Remove the link to #${numberOf(link.x)}`;
  return span(
    "chip",
    span("quiet", "replies to"),
    span("line", quotation(link.x)),
    span("quiet source"),
    typeField(link),
    html("button", { type: "button", click: remove, title: name, "aria-label": name }, "×"),
  );
}

// The fields stay while the parents do, so that confirming one never takes the focus from the next.
const makeLinksOfUnit = cached(
  () => [
    currentDialogue(),
    subject(),
    String(shownLinks(subject()).map(({ x }) => x)),
    currentDialogue().labels.choices.get(subject()),
  ],
  (dialogue, unit, parents, choice) => {
    const links = parents ? shownLinks(unit).map(linkChip) : [span("quiet", `#${numberOf(unit)} starts a thread.`)];
    fill(byId("links"), choice ? choiceButtons(unit, choice) : links);
  },
);

function showLinksOfUnit() {
  makeLinksOfUnit();
  byId("links")
    .querySelectorAll(".type")
    .forEach((field, index) => {
      const link = drawnLinks()[subject()][index];
      const words = link.type ? plainType(link.type) : "";
      if (field.defaultValue !== words) field.value = field.defaultValue = words;
      field.previousSibling.textContent = linkSource(link);
    });
}

function suggestTypes() {
  const words = new Map([...plainTypes].reverse().map(([type, plain]) => [plain, type]));
  fill(
    byId("types"),
    [...words].reverse().map(([value, type]) => html("option", { value }, `${value} (${type})`)),
  );
}
