// The rules' pickers, their order, and the tester. The server writes the CEL.

import { all, ask, byId, control, parameters, texts } from "./fields.js";
import { lookUp } from "./identity.js";
import { choicesOf, offer, suggest } from "./options.js";
import { post } from "./server.js";

const { clauses, operators } = JSON.parse(byId("pickers").textContent);
const KINDS = { string: "text", boolean: "boolean", array: "other", object: "other" };
const FIXED_KINDS = { "today.calls": "count", "customer.verified_by": "choice", "customer.": "any", "record.": "any", "": "any" };

function subjects() {
  const named = parameters().filter((one) => one.name);
  const subject = (one, prefix, kind, text) => {
    const currency = one.type === "money" ? one.currency : "";
    return { key: prefix + one.row, value: prefix + one.name, text: currency ? `${text} (${currency})` : text, kind, currency, choices: choicesOf(one) };
  };
  return [
    ...named.map((one) => subject(one, "args.", KINDS[one.type] ?? "number", one.name)),
    ...named.filter((one) => !KINDS[one.type]).map((one) => subject(one, "today.total.", "count", `Total ${one.name} in 24 hours`)),
  ];
}

const kindOf = (field, offers) => offers.find((one) => one.value === field)?.kind ?? FIXED_KINDS[field] ?? "text";

export function showRules() {
  const offers = subjects();
  for (const { dataset } of all("[data-row^='rules.']")) {
    for (const clause of clauses) showClause(`${dataset.row}${clause}.`, offers);
  }
}

function showClause(prefix, offers) {
  const [field, name, operator, value] = ["field", "name", "operator", "value"].map((part) => control(prefix + part));
  offer(field, offers);
  const subject = offers.find((one) => one.value === field.value);
  for (const option of operator.options) option.hidden = !operators[option.value].includes(kindOf(field.value, offers));
  name.placeholder = field.value === "record." ? "e.g. status" : "e.g. country";
  suggest(name, field.value === "record." ? (lookUp()?.gives ?? []) : []);
  value.labels[0].textContent = subject?.currency ? `Amount in ${subject.currency}` : "Compared with";
  const hint = field.value.endsWith(".") ? "Text, a number, true or false" : "";
  value.placeholder = operator.value.endsWith("among") ? "With commas between" : hint;
  suggest(value, subject?.choices ?? []);
}

export function fitOperator(field) {
  const operator = control(field.name.replace(/field$/, "operator"));
  const fits = (name) => operators[name].includes(kindOf(field.value, subjects()));
  if (!fits(operator.value)) operator.value = Object.keys(operators).find(fits);
}

// On going over to CEL, it starts as what the pickers said.
export async function writeCondition(how) {
  if (how.value !== "cel") return;
  const { row } = how.closest("[data-row]").dataset;
  const alone = Object.entries(texts()).filter(([name]) => name.startsWith(row) || !name.startsWith("rules."));
  const before = control(`${row}when`).value;
  const { when } = await post(location.href, { ...Object.fromEntries(alone), [how.name]: "picked", action: "condition" });
  if (when && control(`${row}when`)?.value === before) control(`${row}when`).value = when;
}

// The neighbour moves, so that the button keeps the focus.
export function moveRule(button) {
  const row = button.closest("[data-row]");
  const other = button.value === "up" ? row.previousElementSibling : row.nextElementSibling;
  if (other?.dataset.row) row[button.value === "up" ? "after" : "before"](other);
}

export async function replay() {
  byId("replayed").innerHTML = (await ask("replay")).html;
}

export function forgetReplay() {
  byId("replayed").replaceChildren();
}
