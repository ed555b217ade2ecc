// A key presses a [data-key], which is always harmless. It only moves to a [data-focus-key], so
// that deciding, closing and taking over each need Enter as well.

import { preference } from "./preferences.js";

const enabled = preference("shortcuts-on", true);
const TYPING_MS = 1500;
const FIELDS = "textarea, select, input:not([type=radio], [type=checkbox])";
let lastStray = -Infinity;
let armed = null; // The button that a shortcut moved to.

const usable = (selector) => [...document.querySelectorAll(selector)].find((each) => each.offsetParent && !each.disabled);

function step(by) {
  const rows = [...document.querySelectorAll(".i-row")];
  const focused = rows.indexOf(document.activeElement);
  const row = rows[(focused < 0 ? rows.findIndex((each) => each.ariaCurrent) : focused) + by];
  row?.focus();
  row?.click();
  return row ?? rows[0];
}

function press(key) {
  if (key === "j" || key === "k") return step(key === "j" ? 1 : -1);
  const pressed = usable(`[data-key="${CSS.escape(key)}"]`);
  pressed?.click();
  const target = pressed?.dataset.then ? document.getElementById(pressed.dataset.then) : pressed;
  const focused = target ?? usable(`[data-focus-key="${CSS.escape(key)}"]`);
  focused?.focus();
  return focused;
}

function inField(event) {
  const field = event.target;
  if (event.key === "Escape") field.blur();
  const sends = event.ctrlKey || event.metaKey || (field.matches("[data-enter-sends]") && !event.shiftKey);
  if (event.key === "Enter" && sends && field.matches(".i-composer textarea")) {
    event.preventDefault();
    field.form.requestSubmit();
  }
}

// Someone who types a sentence outside any field must not approve with its "a" and a space.
function outsideFields(event) {
  if (!enabled.checked || event.ctrlKey || event.metaKey || event.altKey || event.key.length > 1) return;
  if (event.target === armed) {
    armed.blur();
    event.preventDefault();
  }
  const reached = event.timeStamp - lastStray > TYPING_MS && press(event.key.toLowerCase());
  armed = reached && reached.matches("button[data-focus-key]") ? reached : null;
  if (reached) event.preventDefault();
  else lastStray = event.timeStamp;
}

export function handleKeys() {
  document.addEventListener("keydown", (event) => {
    if (event.isComposing || document.querySelector("dialog[open]")) return;
    if (event.target.matches(FIELDS)) inField(event);
    else outsideFields(event);
  });
}
