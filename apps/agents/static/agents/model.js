// The list of models. It only fills in the name field, so the form works without it.

const form = document.getElementById("model-form");
const list = document.getElementById("model-list");
const loadButton = document.getElementById("model-load");
const progress = document.getElementById("model-progress");
const verdict = document.getElementById("model-verdict");
const nameField = form.elements.namedItem("name");

let loading = new AbortController();

const choices = () => [...list.querySelectorAll(".model-choice")];

function forgetList() {
  loading.abort();
  list.replaceChildren();
  progress.textContent = "";
}

async function loadList() {
  forgetList();
  const { signal } = (loading = new AbortController());
  progress.textContent = "Loading…";
  try {
    const request = { method: "POST", body: new FormData(form), redirect: "error", signal };
    const answer = await fetch(form.dataset.listUrl, request);
    if (!answer.ok) throw new Error(answer.statusText);
    list.innerHTML = await answer.text();
  } catch {
    if (!signal.aborted) progress.textContent = "The list did not load. Reload the page.";
    return;
  }
  search("");
  if (!choices().length) return;
  const chosen = showChosen();
  if (chosen) chosen.parentElement.scrollTop = chosen.offsetTop;
}

function search(text) {
  const words = text.toLowerCase().split(/\s+/);
  const all = choices();
  for (const choice of all) {
    const label = choice.textContent.toLowerCase();
    choice.hidden = !words.every((word) => label.includes(word));
  }
  const shown = all.filter((choice) => !choice.hidden).length;
  progress.textContent = all.length ? `${shown} of ${all.length} shown` : "";
}

function showChosen() {
  const name = nameField.value.trim();
  const all = choices();
  for (const choice of all) choice.control.checked = choice.control.value === name;
  const chosen = all.find((choice) => choice.control.checked);
  verdict.replaceChildren();
  if (chosen) {
    verdict.append(chosen.querySelector(".k-badge").cloneNode(true));
  } else if (name && all.length) {
    const badge = { className: "k-badge is-warn", textContent: "Not in the list" };
    verdict.append(Object.assign(document.createElement("span"), badge));
  }
  return chosen;
}

form.addEventListener("input", ({ target }) => {
  if (target.id === "model-search") return search(target.value);
  if (target.name === "api_key") return;
  if (target.name === "listed") nameField.value = target.value;
  // A key goes to another address only when its owner presses a button.
  if (["server", "base_url"].includes(target.name)) forgetList();
  showChosen();
});

list.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.id === "model-search") event.preventDefault();
});

loadButton.addEventListener("click", loadList);
if ("loadAtOnce" in form.dataset) loadList();
