// The definition's editor: compiling it, and inserting a tool.

import { Editor } from "../konektor/editor.js";
import { say, send } from "./agent-server.js";
import { pickTool } from "./editor-picker.js";

const SHORTCUT = "/http-tool";

const form = document.querySelector("#editor");
const area = form.elements.text;
const outcome = form.querySelector("#outcome");
let unsaved = "unsaved" in form.dataset;

const indentAfter = (line) => (/^\w+: *([|>][-+\d]*)? *$/.test(line) ? "  " : line.match(/^ */)[0]);
const editor = new Editor(area, indentAfter);

function drawGutter() {
  editor.mark([...outcome.querySelectorAll("[data-line]")].map((mistake) => Number(mistake.dataset.line)));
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
      if (text !== area.value) editor.replace(0, area.value.length, text);
      editor.moveCaret(line, Infinity);
    }
    say(outcome, note, text ? "is-info" : "is-bad");
  });
}

area.addEventListener("input", (event) => {
  unsaved = true;
  outcome.querySelector(".is-good")?.remove();
  const end = area.selectionStart;
  const typed = ["insertText", "insertFromPaste"].includes(event.inputType);
  if (typed && /(^|\s)\/http-tool$/.test(area.value.slice(0, end))) {
    // Afterwards, since an edit cannot start inside another.
    setTimeout(() => {
      const dash = area.value.slice(0, end - SHORTCUT.length).match(/(?<=^|\n) *(- *)?$/)?.[0] ?? "";
      editor.replace(end - SHORTCUT.length - dash.length, end, "");
      insertTool();
    });
  }
});
outcome.addEventListener("click", (event) => {
  const place = event.target.closest("[data-line]")?.dataset;
  if (place) editor.moveCaret(Number(place.line), Number(place.column));
});
form.querySelector("#pick").addEventListener("click", insertTool);
form.querySelector("#compile").addEventListener("click", () =>
  asking(async () => (outcome.innerHTML = await (await send(form.dataset.compile, form)).text())),
);
form.addEventListener("submit", () => (unsaved = false));
addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
drawGutter();
