// The tool form. It is sent with fetch and never redrawn, so a refusal loses nothing that was typed.

import { clearLine } from "./code.js";
import { addRow, all, ask, byId, form, parse, redraw, removeRow, showChosen, texts, unfold } from "./fields.js";
import { showIdentity } from "./identity.js";
import { clearProblems, showNear, showSummary } from "./problems.js";
import { fitOperator, forgetReplay, moveRule, replay, showRules, writeCondition } from "./rules.js";
import { Refused } from "./server.js";
import { cancelTest, confirmTest, forgetSamples, runTest, showSamples, togglePart } from "./trial.js";
import { findOperations, readFile, useOperation } from "./wsdl.js";

const ON_CLICK = {
  ...{ addRow, removeRow, parse, moveRule, replay },
  ...{ runTest, confirmTest, cancelTest, togglePart, findOperations, readFromServer, useCommand },
};
const ON_CHANGE = {
  "#wsdl-file": readFile,
  "#wsdl-operation": useOperation,
  "[name$=_parts], [name='sample:click']": () => togglePart(),
  "[name^='rules.'][name$='.how']": writeCondition,
  "[name^='rules.'][name$='.field']": fitOperator,
};

const settings = () => JSON.stringify(Object.entries(texts()).filter(([name]) => !name.startsWith("sample")));
let saved;

function refresh() {
  showIdentity();
  showRules();
  showChosen();
  showSamples();
  byId("query-values").hidden = texts().protocol === "code" && !all("[data-row^='query.']").length;
}

async function readFromServer() {
  redraw(await ask("server"));
  forgetSamples();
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

async function leaveBy(action, more) {
  const answer = await ask(action, more);
  saved = settings();
  location.assign(answer.location);
  await new Promise(() => {}); // Stays busy, so that a second click cannot save twice.
}

function useCommand() {
  return leaveBy("curl", { curl_text: byId("curl-text").value });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  perform(() => leaveBy("save"), event.submitter, showSummary);
});

form.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-do]");
  if (!button) return;
  const action = ON_CLICK[button.dataset.do];
  if (action !== addRow && action !== removeRow) clearProblems();
  if (action !== confirmTest) cancelTest();
  if (button.closest("#rules")) forgetReplay();
  perform(action, button);
});

form.addEventListener("change", ({ target }) => {
  for (const [selector, action] of Object.entries(ON_CHANGE)) {
    if (target.matches(selector)) perform(action, target);
  }
});

form.addEventListener("input", ({ target }) => {
  clearProblems(target.closest(".k-field") ?? target);
  if (target.closest("#rules")) forgetReplay();
  if (target.name === "code") clearLine();
  cancelTest();
  refresh();
});

form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.closest("#samples, #sample-customer input")) return;
  event.preventDefault(); // In a sample value, Enter means the test and not Save.
  form.querySelector("[data-do=runTest]").click();
});

addEventListener("beforeunload", (event) => {
  if (settings() !== saved) event.preventDefault();
});
// The browser's Back button would bring back a form that is already saved.
addEventListener("pageshow", ({ persisted }) => persisted && form.querySelector("[aria-busy]") && location.reload());

refresh();
saved = settings();
all("[data-set]:not([hidden] *)").forEach(unfold);
