// The form's controls: their texts, which of them show, and rows that come and go.

import { element } from "./element.js";
import { post } from "./server.js";

export const form = document.getElementById("tool-form");

export const all = (selector, within = form) => [...within.querySelectorAll(selector)];
export const byId = (id) => document.getElementById(id);
export const control = (name) => form.querySelector(`[name="${CSS.escape(name)}"]`);
export const wrapper = (name) => form.querySelector(`[data-field="${CSS.escape(name)}"]`);
export const texts = () => Object.fromEntries(new FormData(form));
export const ask = (action, more) => post(location.href, { ...texts(), action, ...more });

// The conditions of tool_fields.Field. Inside a row, names are those of the row.
function holds(condition, now, prefix) {
  const isMet = (term) => {
    const [name, values] = term.split(/!?=/);
    return values.split(",").includes(now[prefix + name] ?? "") !== term.includes("!=");
  };
  return condition.split("|").some((terms) => terms.trim().split(/\s+/).every(isMet));
}

export function showChosen() {
  const now = texts();
  for (const part of all("[data-when]")) {
    part.hidden = !holds(part.dataset.when, now, part.closest("[data-row]")?.dataset.row ?? "");
  }
  for (const { dataset } of all("[data-row]:has([name$='.secret'])")) {
    const secret = now[`${dataset.row}secret`];
    control(`${dataset.row}value`).autocomplete = secret ? "new-password" : "off";
    control(`${dataset.row}value`).type = secret ? "password" : "text";
  }
}

export function unfold(part) {
  for (let fold = part.closest("details"); fold; fold = fold.parentElement.closest("details")) {
    fold.open = true;
  }
}

export function appendRow(list) {
  const template = list.querySelector("template");
  const number = list.dataset.rows++;
  template.insertAdjacentHTML("beforebegin", template.innerHTML.replaceAll(".NEW.", `.${number}.`));
  return template.previousElementSibling;
}

export function addRow(button) {
  appendRow(button.closest("[data-rows]")).querySelector("input, select").focus();
}

export function removeRow(button) {
  button.closest("[data-rows]").querySelector("[data-do=addRow]").focus();
  button.closest("[data-row]").remove();
}

// Takes the named settings from a form that the server has drawn anew.
export function redraw({ html, keys }) {
  const fresh = element("template", { innerHTML: html }).content;
  for (const field of all("[data-field]:not([data-row] *)", fresh)) {
    const name = field.dataset.field;
    if (keys.includes(name.split(".")[0])) wrapper(name).replaceWith(field);
  }
  // Rows are numbered afresh, so a choice of a parameter is found again by its name.
  for (const select of all("[data-offered]")) select.dataset.offered = "";
  for (const option of all("[data-key]")) option.dataset.key = "";
}

export function parameters() {
  const now = texts();
  return all("[data-row^='parameters.']").map(({ dataset: { row } }) => ({
    row,
    name: now[`${row}name`].trim(),
    type: now[`${row}type`],
    required: Boolean(now[`${row}required`]),
    choices: now[`${row}choices`],
    currency: now[`${row}currency`].trim().toUpperCase(),
    example: now[`${row}example`],
  }));
}

export async function parse() {
  const { names } = await ask("parse");
  const added = names.filter((name) => !parameters().some((one) => one.name === name));
  for (const name of added) {
    const blank = parameters().find((one) => !one.name);
    control(`${blank?.row ?? appendRow(wrapper("parameters")).dataset.row}name`).value = name;
  }
  const nothingNew = names.length ? "Each {name} has its parameter." : "The request has no {name} yet.";
  byId("parsed").textContent = added.length ? `Added ${added.join(", ")}.` : nothingNew;
}
