// The import page: give a source, preview it, tick operations and save them.

import { element } from "./element.js";
import { Card, copyOf, say } from "./import_card.js";
import * as shared from "./import_shared.js";

const byId = (name) => document.getElementById(`import-${name}`);
const [sourceForm, picksForm] = [byId("source"), byId("picks")];
const MOST_TOOLS = document.getElementById("import").dataset.mostTools;
const MOST_BYTES = 20 * 1024 * 1024;
const SEARCH_FROM = 8;

let preview;
let rows = [];

const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const ticked = () => rows.filter((row) => row.box.checked).map((row) => row.card);

/** The server's answer, or null once the form shows what is wrong. */
async function send(form, body) {
  const problem = form.querySelector("[role=alert]");
  say(problem, "");
  form.inert = true;
  form.style.opacity = 0.6;
  let answer = { detail: "Konektor did not answer. Check that you are signed in, and try again." };
  try {
    const response = await fetch(location.pathname, { method: "POST", body });
    answer = await response.json();
    if (response.ok) return answer;
  } catch {
    // The answer above stands.
  } finally {
    form.inert = false;
    form.style.opacity = "";
  }
  say(problem, answer.detail);
  pointAt(form, answer.fields?.[0]);
  return null;
}

function pointAt(form, path = "") {
  const name = form === picksForm && path === "url" ? "base_url" : path.replace(".", "_");
  const field = form.elements.namedItem(name);
  (field?.offsetParent ? field : form.querySelector("button.is-primary")).focus();
}

function guessFormat(start) {
  if (/^\s*</.test(start)) return "wsdl";
  if (/^\s*[[{]/.test(start) && /"name"\s*:/.test(start) && !/"(openapi|swagger|paths|components|definitions|info)"\s*:/.test(start)) return "json";
  if (/^\s*\{|^["']?(openapi|swagger)["']?\s*:/m.test(start) && !/^.{0,60}\bcurl/i.test(start)) return "openapi";
  return /\bcurl/i.test(start) ? "curl" : "";
}

async function sourceChanged({ target }) {
  const { text, file, url, format } = sourceForm.elements;
  let guess = "";
  if (target === text) guess = guessFormat(text.value.slice(0, 4000).trim());
  if (target === file) guess = guessFormat((await file.files[0]?.slice(0, 4000).text()) ?? "");
  if (target === url && url.value) guess = /wsdl/i.test(url.value) ? "wsdl" : "openapi";
  if ([text, file, url].includes(target) && target.value) sourceForm.dataset.latest = target.name;
  if (guess) format.value = guess;
  byId("documents").hidden = format.value !== "wsdl";
}

async function showPreview(event) {
  event.preventDefault();
  const body = new FormData(sourceForm);
  const given = ["text", "file", "url"].filter((name) => sourceForm.elements[name].value);
  // Of several that are filled in, the one that was changed last is meant.
  const meant = given.includes(sourceForm.dataset.latest) ? sourceForm.dataset.latest : given[0];
  given.filter((name) => name !== meant).forEach((name) => body.delete(name));
  if (new Blob([...body.values()]).size > MOST_BYTES) {
    say(sourceForm.querySelector("[role=alert]"), "An import can be 20 MB at most. Export a part of the API.");
    return;
  }
  preview = await send(sourceForm, body);
  if (!preview) return;
  picksForm.reset();
  shared.reset();
  say(picksForm.querySelector("[role=alert]"), "");
  listOperations();
  listSkipped();
  showStep(picksForm);
  byId("found").focus();
}

function showStep(form) {
  sourceForm.hidden = form !== sourceForm;
  picksForm.hidden = form !== picksForm;
}

function listOperations() {
  const { operations } = preview;
  byId("chosen").replaceChildren();
  rows = operations.map(rowOf);
  byId("operations").replaceChildren(...rows.map((row) => row.node));
  byId("finding").hidden = rows.length < SEARCH_FROM;
  byId("found").textContent = `Found ${plural(rows.length, "operation")}`;
  if (rows.length === 1) tick(rows[0], true);
  search();
  refresh();
}

function rowOf(operation) {
  const node = copyOf("import-row");
  node.querySelector("[data-name]").textContent = operation.name;
  node.querySelector("[data-operation]").textContent = operation.operation === operation.name ? "" : operation.operation;
  const words = `${operation.name} ${operation.operation} ${operation.description}`.toLowerCase();
  const row = { operation, node, words, box: node.querySelector("input") };
  row.box.addEventListener("input", () => tick(row, row.box.checked));
  return row;
}

function tick(row, isOn) {
  row.box.checked = isOn;
  row.card ??= new Card(row.operation);
  if (isOn) byId("chosen").append(row.card.node);
  else row.card.node.remove();
}

function listSkipped() {
  const { skipped } = preview;
  const entries = skipped.flatMap(({ operation, reason }) => [
    element("dt", { className: "import-mono", textContent: operation }),
    element("dd", { textContent: reason }),
  ]);
  Object.assign(byId("skipped"), { hidden: !skipped.length, open: !rows.length });
  byId("skipped").querySelector("summary").textContent = `${plural(skipped.length, "operation")} cannot be used`;
  byId("skipped").querySelector("dl").replaceChildren(...entries);
}

function search() {
  const wanted = byId("search").value.toLowerCase().split(/\s+/);
  for (const row of rows) row.node.hidden = !wanted.every((word) => row.words.includes(word));
  byId("no-match").hidden = !rows.length || rows.some((row) => !row.node.hidden);
}

function obstacle(cards) {
  if (cards.length > preview.room) {
    return `${cards.length} ticked, but there is room for ${preview.room}: this workspace may have ${MOST_TOOLS} tools. Untick some, or ask an owner to raise the limit in Settings.`;
  }
  const over = cards.find((card) => card.isOverLimit);
  return over && `“${over.pick.name}” has too many parameters. Fix some values, or leave them out.`;
}

function refresh() {
  const cards = ticked();
  shared.follow(cards.map((card) => card.operation), preview.format);
  for (const card of cards) card.show(shared.baseOf(card.operation));
  const problem = obstacle(cards);
  const progress = cards.length ? `${cards.length} ticked. Tools start switched off.` : "Tick the operations that the agent needs.";
  say(byId("count"), problem || `${progress} There is room for ${plural(preview.room, "tool")}.`);
  byId("count").classList.toggle("is-over", Boolean(problem));
  byId("save").disabled = Boolean(problem) || !cards.length;
  byId("save").textContent = cards.length ? `Save ${plural(cards.length, "tool")}` : "Save";
  byId("review").hidden = cards.length !== 1;
}

async function save(event) {
  event.preventDefault();
  const body = new FormData(picksForm, event.submitter);
  const picks = ticked().map((card) => card.pick);
  body.set("source", preview.source);
  body.set("picked", JSON.stringify({ picks, secrets: shared.typedSecrets() }));
  const answer = await send(picksForm, body);
  if (answer) location.assign(answer.next);
}

sourceForm.addEventListener("input", sourceChanged);
// The theme's own handler for file fields expects the markup of its widget.
sourceForm.addEventListener("change", (event) => event.stopPropagation(), { capture: true });
sourceForm.addEventListener("submit", showPreview);
picksForm.addEventListener("input", ({ target }) => (target === byId("search") ? search() : refresh()));
picksForm.addEventListener("submit", save);
byId("search").addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
byId("back").addEventListener("click", () => {
  showStep(sourceForm);
  sourceForm.elements.text.focus();
});
