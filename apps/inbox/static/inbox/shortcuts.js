// A key presses a [data-key], which is always harmless. It only moves to a [data-focus-key], so
// that deciding, closing and taking over each need Enter as well.

import { preference } from "./preferences.js";

const enabled = preference("shortcuts-on", true);
const FIELDS = "textarea, select, input:not([type=radio], [type=checkbox])";

const usable = (selector) => [...document.querySelectorAll(selector)].find((each) => each.offsetParent && !each.disabled);

function step(by) {
  const rows = [...document.querySelectorAll(".i-row")];
  const focused = rows.indexOf(document.activeElement);
  const row = rows[(focused < 0 ? rows.findIndex((each) => each.ariaCurrent) : focused) + by];
  row?.focus();
  row?.click();
  return row;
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

export function handleKeys() {
  document.addEventListener("keydown", (event) => {
    if (event.isComposing || document.querySelector("dialog[open]")) return;
    if (event.target.matches(FIELDS)) return inField(event);
    if (!enabled.checked || event.ctrlKey || event.metaKey || event.altKey) return;
    if (press(event.key.toLowerCase())) event.preventDefault();
  });
}
