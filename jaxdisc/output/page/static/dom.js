// Making elements, and small tools. A string child becomes a text node, so users' text is never read as markup.

const byId = (id) => document.getElementById(id);
const on = (id, event, listener) => byId(id).addEventListener(event, listener);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  return fill(element, children);
}

// One at a time: a long list has more children than a call may have arguments.
function fill(element, children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const html = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS(byId("arcs").namespaceURI, tag), attributes, children);
const span = (name, ...children) => html("span", { class: name }, children);
const button = (click, ...children) => html("button", { type: "button", click }, children);
// A text on one line, cut at its own end, whichever way it runs.
const clipped = (text) => html("span", { class: "clipped", dir: directionOf(text) }, text);
const radio = (name, value, change, ...label) =>
  html("label", {}, html("input", { type: "radio", name, value, change }), label);

// By most of its first letters, since a message may start with a name or a product in another script.
function directionOf(text) {
  const letters = (pattern) => text.slice(0, 200).match(pattern)?.length ?? 0;
  const backward = letters(/[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}]/gu);
  return backward && 3 * backward > letters(/\p{L}/gu) ? "rtl" : "ltr";
}

// Writing the same text again would make a screen reader repeat it.
function write(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

// A function that runs `compute` on what `inputs` returns, and again only when one of those has changed.
function cached(inputs, compute) {
  let last;
  let result;
  return () => {
    const now = inputs();
    if (!last || now.some((input, index) => input !== last[index])) result = compute(...now);
    last = now;
    return result;
  };
}

// The same for each dialogue by itself, by default the current one.
function cachedForEach(inputs, compute) {
  const caches = new Map();
  return (dialogue = currentDialogue()) => {
    if (!caches.has(dialogue)) caches.set(dialogue, cached(inputs.bind(null, dialogue), compute));
    return caches.get(dialogue)();
  };
}

// Storage may be turned off, or full.
function tried(action, otherwise) {
  try {
    return action();
  } catch {
    return otherwise;
  }
}

const readItem = (key) => tried(() => localStorage.getItem(key), null);
const writeItem = (key, text) => tried(() => localStorage.setItem(key, text) ?? true, false);

const range = (start, stop) => Array.from({ length: stop - start }, (_, index) => start + index);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const figure = new Intl.NumberFormat("en").format;
const counted = (number, noun) => `${figure(number)} ${noun}${number === 1 ? "" : "s"}`;
const percent = (share) => `${Math.round(100 * share)}%`;

// How many of some ascending numbers are below `value`.
function rank(numbers, value) {
  let low = 0;
  let high = numbers.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (numbers[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

const has = (numbers, value) => numbers[rank(numbers, value)] === value;
