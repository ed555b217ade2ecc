// Test the tool: a sample value for each parameter, the result, and picking parts from it.

import { clearLine, pointAtLine } from "./code.js";
import { element } from "./element.js";
import { all, ask, byId, control, parameters, texts, unfold } from "./fields.js";
import { choicesOf, suggest } from "./options.js";

const samples = new Map(); // By row, so that renaming a parameter keeps its sample.
const SHAPES = { number: "A number", money: "An amount, like 19.99", integer: "A whole number", boolean: "yes or no", array: '["a", "b"]', object: '{"a": 1}' };
let answer = ""; // Kept as text: JavaScript would round long numbers.
let picking = Promise.resolve();

export function showSamples() {
  const fields = parameters().filter((one) => one.name).map(sampleFor);
  const present = [...byId("samples").children];
  if (fields.length !== present.length || fields.some((field, place) => field !== present[place])) {
    byId("samples").replaceChildren(...fields);
  }
}

export function forgetSamples() {
  samples.clear();
}

function sampleFor({ row, name, type, required, choices, example }) {
  if (!samples.has(row)) samples.set(row, byId("sample").content.firstElementChild.cloneNode(true));
  const field = samples.get(row);
  const [label, input] = ["label", "input"].map((tag) => field.querySelector(tag));
  field.dataset.field = input.name = `sample.${name}`;
  label.htmlFor = input.id = `sample-${row}`;
  label.textContent = `Sample value for ${name}${required ? "" : " (optional)"}`;
  input.placeholder = SHAPES[type] ?? "";
  input.defaultValue = example; // It shows until something is typed.
  suggest(input, choicesOf({ type, choices }));
  return field;
}

async function test(confirm) {
  answer = "";
  clearLine();
  byId("test-result").textContent = "Waiting for your system…";
  try {
    const result = await ask("test", { confirm });
    answer = result.answer;
    byId("test-result").innerHTML = result.html;
    const onclick = pointAtLine(result.message ?? "");
    if (onclick) byId("test-message").append(" ", element("button", { type: "button", className: "k-link", onclick }, "Go to the line"));
    byId("test-result").scrollIntoView({ block: "nearest" });
  } catch (refused) {
    byId("test-result").replaceChildren();
    throw refused;
  }
}

export const runTest = () => test("");
export const confirmTest = () => test("yes");

// Also on any edit, so that what is confirmed is what was shown.
export function cancelTest() {
  byId("confirmation")?.remove();
}

// One at a time, since each starts from the parts that the last one left.
export function togglePart(button) {
  const turn = picking.then(() => pick(button?.value ?? ""));
  picking = turn.catch(() => {});
  return turn;
}

async function pick(toggle) {
  if (!answer) return;
  const list = control(texts()["sample:click"]);
  const effect = await ask("parts", { answer, toggle });
  if (!answer) return; // Another test has started.
  if (toggle) {
    list.value = effect.parts;
    unfold(list);
  }
  for (const part of all(".t-part")) part.ariaPressed = effect.picked.includes(part.value);
  byId("receives").textContent = effect.receives;
  byId("mismatch").textContent = effect.mismatch;
  byId("mismatch").hidden = !effect.mismatch;
}
