// The tool form. It is sent with fetch and never redrawn, so a refusal loses nothing that was typed.

import { addRow, all, ask, form, parse, removeRow, showChosen, texts, unfold } from "./fields.js";
import { clearProblems, showNear, showSummary } from "./problems.js";
import { Refused } from "./server.js";
import { cancelTest, confirmTest, runTest, showSamples, togglePart } from "./trial.js";
import { findOperations, readFile, useOperation } from "./wsdl.js";

const ON_CLICK = { addRow, removeRow, parse, runTest, confirmTest, cancelTest, togglePart, findOperations };
const ON_CHANGE = {
  "wsdl-file": readFile,
  "wsdl-operation": useOperation,
  id_response_parts: () => togglePart(),
};

const settings = () => JSON.stringify(Object.entries(texts()).filter(([name]) => !name.startsWith("sample.")));
let saved = settings();

function refresh() {
  showChosen();
  showSamples();
}

async function perform(action, source, show = (problems) => showNear(source, problems)) {
  if (source.ariaBusy) return;
  source.ariaBusy = "true";
  try {
    await action(source);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    clearProblems();
    show(error.problems);
  } finally {
    source.ariaBusy = null;
    refresh();
  }
}

async function save() {
  const answer = await ask("save");
  saved = settings();
  location.assign(answer.location);
  await new Promise(() => {}); // Stays busy, so that a second click cannot save twice.
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  perform(save, event.submitter, showSummary);
});

form.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-do]");
  if (!button) return;
  const action = ON_CLICK[button.dataset.do];
  if (action !== addRow && action !== removeRow) clearProblems();
  if (action !== confirmTest) cancelTest();
  perform(action, button);
});

form.addEventListener("change", ({ target }) => {
  if (target.id in ON_CHANGE) perform(ON_CHANGE[target.id], target);
});

form.addEventListener("input", ({ target }) => {
  clearProblems(target.closest(".k-field") ?? target);
  cancelTest();
  refresh();
});

form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.closest("#samples")) return;
  event.preventDefault(); // In a sample value, Enter means the test and not Save.
  form.querySelector("[data-do=runTest]").click();
});

addEventListener("beforeunload", (event) => {
  if (settings() !== saved) event.preventDefault();
});
// The browser's Back button would bring back a form that is already saved.
addEventListener("pageshow", ({ persisted }) => persisted && form.querySelector("[aria-busy]") && location.reload());

refresh();
all("[data-set]").forEach(unfold);
