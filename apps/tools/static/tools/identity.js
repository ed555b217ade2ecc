// The look-up's values, and the parameter that an identifying read checks.

import { all, appendRow, byId, control, parameters, wrapper } from "./fields.js";
import { offer } from "./options.js";

const { reads } = JSON.parse(byId("pickers").textContent);

export const lookUp = () => new Map(Object.entries(reads)).get(control("lookup.tool").value);

export function showIdentity() {
  const ours = parameters().filter((one) => one.name).map(({ row, name }) => ({ key: row, value: name, text: name }));
  offer(control("match.name"), ours);
  for (const [name, row] of rowsFor(lookUp()?.takes ?? [])) {
    const select = control(`${row}ours`);
    select.labels[0].textContent = `The look-up's “${name}” is`;
    select.options[0].text = ours.some((one) => one.value === name) ? `${name}, of the same name` : "Not given";
    offer(select, ours);
  }
}

// One row for each of the look-up's parameters, and no other.
function rowsFor(names) {
  const list = wrapper("lookup_arguments");
  const rows = new Map();
  for (const row of all("[data-row]", list)) {
    const name = control(`${row.dataset.row}theirs`).value;
    if (names.includes(name)) rows.set(name, row.dataset.row);
    else row.remove();
  }
  for (const name of names.filter((name) => !rows.has(name))) {
    rows.set(name, appendRow(list).dataset.row);
    control(`${rows.get(name)}theirs`).value = name;
  }
  return rows;
}
