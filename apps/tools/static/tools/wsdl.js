// From a pasted or uploaded WSDL to the fields of one of its operations.

import { element } from "./element.js";
import { ask, byId, redraw } from "./fields.js";
import { forgetSamples } from "./trial.js";

function showNotes(notes) {
  byId("wsdl-notes").replaceChildren(...notes.map((note) => element("p", { className: "k-note is-info" }, note)));
}

export async function readFile({ files: [file] }) {
  if (!file) return;
  byId("wsdl-text").value = await file.text();
  await findOperations();
}

export async function findOperations() {
  const { operations, notes } = await ask("operations", { wsdl_text: byId("wsdl-text").value });
  const select = byId("wsdl-operation");
  const options = operations.map((name, place) => new Option(name, place));
  select.replaceChildren(new Option("Choose an operation", ""), ...options);
  select.parentElement.hidden = false;
  select.focus();
  showNotes(notes);
}

export async function useOperation(select) {
  const { value } = select;
  if (!value) return;
  const { html, keys, notes } = await ask("operation", {
    wsdl_text: byId("wsdl-text").value,
    wsdl_operation: value,
  });
  if (select.value !== value) return useOperation(select); // Arrow keys moved on meanwhile.
  redraw({ html, keys });
  byId("body-secrets").open = Boolean(byId("body-secrets").querySelector("[data-row]"));
  forgetSamples();
  showNotes(notes);
}
