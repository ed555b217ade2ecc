// The definition's editor: a textarea with line numbers. Tab leaves it, as in any other field.

import { say, send } from "./agent-server.js";
import { pickTool } from "./editor-picker.js";

const SHORTCUT = "/http-tool";

const form = document.querySelector("#editor");
const area = form.elements.text;
const gutter = form.querySelector(".a-gutter");
const outcome = form.querySelector("#outcome");
let unsaved = "unsaved" in form.dataset;

function drawGutter() {
  const bad = new Set([...outcome.querySelectorAll("[data-line]")].map((mistake) => Number(mistake.dataset.line)));
  const numbers = document.createDocumentFragment();
  area.value.split("\n").forEach((_, index) => {
    const className = bad.has(index + 1) ? "is-bad" : "";
    numbers.append(Object.assign(document.createElement("div"), { className, textContent: index + 1 }));
  });
  gutter.replaceChildren(numbers);
  gutter.scrollTop = area.scrollTop;
}

function moveCaret(line, column) {
  const lines = area.value.split("\n");
  const above = lines.slice(0, line - 1).reduce((length, text) => length + text.length + 1, 0);
  // The server counts characters, and an emoji is two units here.
  const at = above + [...(lines[line - 1] ?? "")].slice(0, column - 1).join("").length;
  area.setSelectionRange(at, at);
  area.focus();
  area.scrollTop = (line - 1) * parseFloat(getComputedStyle(area).lineHeight) - area.clientHeight / 2;
}

// Through the browser's own editing, so that Undo still works.
function replace(start, end, text) {
  area.focus();
  area.setSelectionRange(start, end);
  document.execCommand(text ? "insertText" : "delete", false, text);
}

async function asking(work) {
  area.readOnly = true; // The answer is about the text that was sent.
  try {
    await work();
  } catch (error) {
    say(outcome, error.message, "is-bad");
  }
  area.readOnly = false;
  drawGutter();
}

async function insertTool() {
  const tool = await pickTool();
  if (!tool) return area.focus();
  await asking(async () => {
    const { text, line, note } = await (await send(form.dataset.insert, form, { tool })).json();
    area.readOnly = false;
    if (text) {
      if (text !== area.value) replace(0, area.value.length, text);
      moveCaret(line, Infinity);
    }
    say(outcome, note, text ? "is-info" : "is-bad");
  });
}

area.addEventListener("scroll", () => (gutter.scrollTop = area.scrollTop));
area.addEventListener("input", (event) => {
  unsaved = true;
  outcome.querySelector(".is-good")?.remove();
  drawGutter();
  const end = area.selectionStart;
  const typed = ["insertText", "insertFromPaste"].includes(event.inputType);
  if (typed && /(^|\s)\/http-tool$/.test(area.value.slice(0, end))) {
    // Afterwards, since an edit cannot start inside another.
    setTimeout(() => {
      const dash = area.value.slice(0, end - SHORTCUT.length).match(/(?<=^|\n) *(- *)?$/)?.[0] ?? "";
      replace(end - SHORTCUT.length - dash.length, end, "");
      insertTool();
    });
  }
});
area.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || area.readOnly) return;
  event.preventDefault();
  const line = area.value.slice(0, area.selectionStart).split("\n").at(-1);
  const opens = /^\w+: *([|>][-+\d]*)? *$/.test(line);
  replace(area.selectionStart, area.selectionEnd, `\n${opens ? "  " : line.match(/^ */)[0]}`);
});
outcome.addEventListener("click", (event) => {
  const place = event.target.closest("[data-line]")?.dataset;
  if (place) moveCaret(Number(place.line), Number(place.column));
});
form.querySelector("#pick").addEventListener("click", insertTool);
form.querySelector("#compile").addEventListener("click", () =>
  asking(async () => (outcome.innerHTML = await (await send(form.dataset.compile, form)).text())),
);
form.addEventListener("submit", () => (unsaved = false));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
drawGutter();
