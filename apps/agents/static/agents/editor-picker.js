// The searchable list of tools.

const dialog = document.querySelector("#picker");
const search = dialog.querySelector("input");
const insert = dialog.querySelector("#insert");
const options = [...dialog.querySelectorAll("[role=option]")];
let chosen;

/** Resolves with a tool's id, or with "" if none was taken. */
export function pickTool() {
  search.value = dialog.returnValue = "";
  filter();
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

function choose(option) {
  chosen = option;
  for (const each of options) each.setAttribute("aria-selected", each === option);
  search.setAttribute("aria-activedescendant", option?.id ?? "");
  option?.scrollIntoView({ block: "nearest" });
  insert.disabled = !option;
  dialog.querySelector("#no-match").hidden = Boolean(option);
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  for (const option of options) option.hidden = !words.every((word) => option.textContent.toLowerCase().includes(word));
  choose(options.find((option) => !option.hidden));
}

function take() {
  if (chosen) dialog.close(chosen.dataset.tool);
}

search.addEventListener("input", filter);
search.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.isComposing || !(step || event.key === "Enter")) return;
  event.preventDefault();
  const shown = options.filter((option) => !option.hidden);
  if (step) choose(shown.at((shown.indexOf(chosen) + step) % shown.length));
  else take();
});
for (const option of options) {
  option.addEventListener("click", () => choose(option));
  option.addEventListener("dblclick", take);
}
insert.addEventListener("click", take);
dialog.querySelector("#cancel").addEventListener("click", () => dialog.close());
