// Choices that follow what is typed elsewhere in the form.

import { element } from "./element.js";

// Each of `offers` is {key, value, text}. The key keeps a choice chosen while it is being renamed.
export function offer(select, offers) {
  const state = JSON.stringify(offers);
  if (select.dataset.offered === state) return;
  select.dataset.offered = state;
  const chosen = select.selectedOptions[0];
  const kept = offers.find((one) => one.key === chosen.dataset.key) ?? offers.find((one) => one.value === chosen.value);
  for (const old of select.querySelectorAll("[data-key]")) if (old !== chosen) old.remove();
  // A choice that is gone stays, so that saving refuses it and nothing changes unseen.
  if (kept) chosen.remove();
  const options = offers.map((one) => element("option", { value: one.value }, one.text));
  options.forEach((option, place) => (option.dataset.key = offers[place].key));
  select.options[0].after(...options);
  (kept ? options[offers.indexOf(kept)] : chosen).selected = true;
}

export function suggest(input, values) {
  const id = `${input.id}_list`;
  const list = input.parentElement.querySelector("datalist") ?? input.parentElement.appendChild(element("datalist", { id }));
  if (values.length) input.setAttribute("list", id);
  else input.removeAttribute("list");
  const present = [...list.options].map((option) => option.value);
  if (String(present) !== String(values)) list.replaceChildren(...values.map((value) => new Option(value)));
}

export function choicesOf({ type, choices }) {
  if (type === "boolean") return ["yes", "no"];
  return choices.startsWith("[") ? [] : choices.split(",").map((choice) => choice.trim()).filter(Boolean);
}
