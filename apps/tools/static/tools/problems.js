// Shows why the server refused: beside each field, and in a summary that leads to them.

import { pointAtLine } from "./code.js";
import { element } from "./element.js";
import { all, byId, unfold, wrapper } from "./fields.js";

export function clearProblems(within) {
  for (const problem of all("[data-problem]", within)) problem.remove();
  for (const input of all("[aria-invalid]", within)) {
    input.removeAttribute("aria-invalid");
    input.removeAttribute("aria-errormessage");
  }
  if (!within) byId("summary").hidden = true;
}

export function showSummary(problems) {
  const summary = byId("summary");
  summary.replaceChildren(element("b", {}, "Not saved yet. All that you typed is still here."), listOf(problems));
  summary.hidden = false;
  summary.focus();
}

export function showNear(button, problems) {
  const note = element("div", { className: "k-note is-bad t-summary", role: "alert" }, listOf(problems));
  note.dataset.problem = "";
  button.closest("div").after(note);
}

function listOf(problems) {
  return element("ul", {}, ...problems.map(mark));
}

function mark({ field, text }, index) {
  const holder = field && wrapper(field);
  if (!holder) return element("li", {}, text);
  const error = element("p", { className: "k-error", id: `problem-${index}` }, text);
  error.dataset.problem = "";
  unfold(holder);
  const isList = "rows" in holder.dataset;
  const input = holder.querySelector(isList ? "[data-do=addRow]" : "input, select, textarea");
  (isList ? input.parentElement : (input.closest("label, .k-editor") ?? input)).after(error);
  if (!isList) {
    input.setAttribute("aria-invalid", "true");
    input.setAttribute("aria-errormessage", error.id);
  }
  const label = isList ? field.replaceAll("_", " ") : holder.querySelector("label").textContent.trim();
  const onclick = pointAtLine(text) ?? (() => input.focus());
  const link = element("button", { type: "button", onclick }, label);
  return element("li", {}, link, `: ${text}`);
}
