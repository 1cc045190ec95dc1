// Days and clocks to show, and the times that the reader types. A dialogue's `clock` is "dated", "daily" where it has
// no dates, or "elapsed" in a recording.

const DAY = 86_400;
const CLOCK = /^(.*?)[\s,T]*(\d{1,2}:\d{2}(?::\d{2})?)(?:[.,]\d+)?(\s?[AP]\.?M\.?)?/i;
const TYPED_TIME = /^(?:(?:(\d{4})-)?(\d\d)-(\d\d))?[ T]*(?:(\d{1,2}):([0-5]\d)(?::([0-5]\d))?)?$/;

const timeOf = (unit, dialogue = currentDialogue()) => dialogue.times?.[unit] ?? dialogue.record.edus[unit].time ?? "";
const isoOf = (seconds) => new Date(1000 * seconds).toISOString();

// [first, last]. A log without years lies before 1970.
const extentOf = cachedForEach(
  (dialogue) => [dialogue.seconds ?? dialogue],
  (seconds) => {
    const known = Array.isArray(seconds) ? seconds.filter((own) => own !== null) : [];
    return [known.reduce((a, b) => Math.min(a, b), Infinity), known.reduce((a, b) => Math.max(a, b), -Infinity)];
  },
);

function clockOf(unit, dialogue) {
  const [, , clock = "", half = ""] = timeOf(unit, dialogue).match(CLOCK) ?? [];
  return clock + half;
}

// A time that could not be read is shown as it is written.
function dayOf(unit, dialogue = currentDialogue()) {
  const seconds = dialogue.seconds?.[unit] ?? null;
  if (seconds === null) return timeOf(unit, dialogue).match(CLOCK)?.[1] ?? timeOf(unit, dialogue);
  if (dialogue.clock === "dated") return isoOf(seconds).slice(seconds < 0 ? 5 : 0, 10);
  return dialogue.clock === "daily" && extentOf(dialogue)[1] >= DAY ? `Day ${Math.floor(seconds / DAY) + 1}` : "";
}

const whenOf = (unit, dialogue) => `${dayOf(unit, dialogue)} ${clockOf(unit, dialogue)}`.trim();

// As the reader would type it.
function typedTime(unit, dialogue) {
  const clock = isoOf(dialogue.seconds[unit]).slice(11, 19);
  const short = dialogue.clock === "elapsed" ? clock : clock.replace(/:00$/, "");
  return dialogue.clock === "dated" ? `${dayOf(unit, dialogue)} ${short}` : short;
}

// The day, minute or second that a text names, as [start, end]; null if none. A bare clock is on the day of `near`.
function spanOf(text, dialogue, near) {
  const [whole, year, month, day, hours, minutes, seconds] = text.match(TYPED_TIME) ?? [];
  const [first, last] = extentOf(dialogue);
  if (!whole || first > last || (day && dialogue.clock !== "dated") || month > 12 || day > 31) return null;
  if (dialogue.clock === "elapsed" && !seconds) return [60 * hours + +minutes, 60 * hours + +minutes + 1];
  if (hours > 23) return null;
  const clock = hours ? 3600 * hours + 60 * minutes + Number(seconds ?? 0) : 0;
  const width = seconds ? 1 : hours ? 60 : DAY;
  let start = Math.floor((near ?? first) / DAY) * DAY + clock;
  if (day) {
    const inYear = (number) => Date.UTC(number, month - 1, day) / 1000 + clock;
    const own = Number(isoOf(first).slice(0, 4));
    start = year && first >= 0 ? inYear(year) : inYear(inYear(own + 1) <= last ? own + 1 : own);
  } else if (start + width <= first && last >= Math.ceil(first / DAY) * DAY) {
    start += DAY; // past midnight
  }
  return [start, start + width];
}

const isTime = (text) => dialogues.some((dialogue) => spanOf(text, dialogue));

// The earliest unit from that time on, in this dialogue or another, as [dialogue, unit]; or else the last before it.
function placeAt(text) {
  const here = currentDialogue();
  const [start] = spanOf(text, here, here.seconds?.[view.unit]) ?? [];
  const isDated = /^\d+-/.test(text);
  let best = null;
  for (const dialogue of isDated ? [here, ...dialogues] : [here]) {
    const from = isDated ? spanOf(text, dialogue)?.[0] : start;
    if (from === undefined) continue;
    dialogue.seconds.forEach((seconds, unit) => {
      const distance = seconds >= from ? seconds - from : 1e12 + from - seconds;
      if (seconds !== null && !(distance >= best?.distance)) best = { distance, place: [dialogue.number, unit] };
    });
  }
  return best?.place;
}
