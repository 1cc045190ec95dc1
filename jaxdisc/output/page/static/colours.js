// The heatmap's scale, the threads' colours, and the light and dark themes.

// Its lightness alone carries the value, so that it suits every kind of colour vision.
const VIRIDIS = [
  [68, 1, 84],
  [59, 82, 139],
  [33, 145, 140],
  [94, 201, 98],
  [253, 231, 37],
];

function shade(scale, share) {
  const place = clamp(share, 0, 1) * (scale.length - 1);
  const below = Math.min(Math.floor(place), scale.length - 2);
  return `rgb(${scale[below].map((low, channel) => Math.round(low + (scale[below + 1][channel] - low) * (place - below)))})`;
}

// Steps of the golden angle keep the hues of neighbours apart. A thread of one message has none.
function tint(element, thread) {
  element.classList.toggle("tinted", thread?.colour !== undefined);
  if (thread?.colour !== undefined) element.style.setProperty("--hue", (250 + 137.5 * thread.colour) % 360);
  return element;
}

const THEME_KEY = "jaxdisc-theme";

// The system's, until the reader chooses the other.
function buildTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { style } = document.documentElement;
  const isDark = () => (style.colorScheme ? style.colorScheme === "dark" : system.matches);
  const name = () => write("theme", isDark() ? "Light theme" : "Dark theme");
  style.colorScheme = readItem(THEME_KEY) ?? "";
  name();
  system.addEventListener("change", name);
  on("theme", "click", () => {
    style.colorScheme = isDark() ? "light" : "dark";
    writeItem(THEME_KEY, style.colorScheme);
    name();
  });
}
