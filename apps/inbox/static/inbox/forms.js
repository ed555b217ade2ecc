// Sends the page's forms without leaving it, and shows a refusal beside what was typed.

import { draftOf, setDraft } from "./drafts.js";
import { app, go, isSignedOut, live, loadNow, request } from "./page.js";
import { followTheEnd } from "./steady.js";

const SEARCH_AFTER_MS = 200;
const NO_ANSWER = "Konektor did not answer, so this may not have been done. Check your connection, and look before you try again.";
const SIGNED_OUT = "You are signed out. Sign in again in another tab, then try once more.";

// Gives the answer, or null after showing why there is none.
async function post(form, url, values, busy) {
  const holder = form.closest(".i-card, .i-composer, .i-head");
  clearProblem(holder);
  busy.ariaBusy = "true";
  let problem;
  try {
    const response = await request(url, { method: "POST", body: new URLSearchParams(values) });
    if (response.ok) return response.status === 204 ? {} : await response.json();
    problem = isSignedOut(response) ? { detail: SIGNED_OUT } : await response.json();
  } catch {
    problem = { detail: NO_ANSWER };
  } finally {
    busy.ariaBusy = null;
  }
  showProblem(holder, form, problem);
  return null;
}

function clearProblem(holder) {
  holder.querySelector(".i-problem")?.remove();
  holder.querySelectorAll("[aria-invalid]").forEach((field) => field.removeAttribute("aria-invalid"));
}

function showProblem(holder, form, { detail, fields = {} }) {
  const note = Object.assign(document.createElement("p"), { className: "i-problem k-note is-bad", role: "alert", textContent: detail });
  note.dataset.local = "true";
  holder.append(note);
  note.scrollIntoView({ block: "nearest" });
  for (const name of Object.keys(fields)) {
    form.querySelector(`[data-field="${CSS.escape(name)}"]`)?.setAttribute("aria-invalid", "true");
  }
}

async function submit(form, button, replacing = {}) {
  if (form.ariaBusy || (button?.dataset.confirm && !confirm(button.dataset.confirm))) return;
  const values = { ...Object.fromEntries(new FormData(form, button)), ...replacing };
  const drafts = [...form.querySelectorAll("[data-draft]")].filter((field) => !(field.name in replacing));
  const sent = drafts.map((field) => [field.id, field.value]);
  const url = button?.getAttribute("formaction") ?? form.getAttribute("action");
  const card = form.closest(".i-card");
  const answer = await post(form, url, values, form);
  if (answer) {
    // Whatever was typed while it was on its way stays.
    sent.forEach(([id, text]) => setDraft(id, draftOf(id).replace(text, "").trimStart()));
    if (card) leaveCard(card);
    else followTheEnd();
  }
  const mayLeave = live().matches(".i-inbox");
  await (answer?.address && mayLeave ? go(answer.address) : loadNow());
  if (form.matches("[data-on-change]")) form.reset();
}

// Having decided, this person has no more use for what they had typed on the card.
function leaveCard(card) {
  card.querySelectorAll("[data-draft]").forEach((field) => setDraft(field.id, ""));
  card.querySelectorAll("form").forEach((form) => form.reset());
  card.toggleAttribute("data-editing", false);
  card.focus({ preventScroll: true });
}

async function suggest(button) {
  if (button.ariaBusy) return;
  const { id } = button.form.elements.text;
  const answer = await post(button.form, button.dataset.suggest, {}, button);
  if (!answer) return;
  setDraft(id, [draftOf(id).trimEnd(), answer.text].filter(Boolean).join("\n\n"));
  if (!document.activeElement.matches("input, textarea")) document.getElementById(id)?.focus();
}

function toggleEditing(card) {
  const form = card.querySelector(".i-edit");
  form.reset();
  clearProblem(card);
  const editing = card.toggleAttribute("data-editing");
  (editing ? form.querySelector("[data-field]") : card).focus();
}

let searchTimer;

function search(form) {
  clearTimeout(searchTimer);
  const replace = new URLSearchParams(location.search).has("q");
  go(`${form.action}?${new URLSearchParams(new FormData(form))}`, { replace });
}

export function handleForms() {
  app.addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.target.matches("#search")) search(event.target);
    else submit(event.target, event.submitter);
  });
  app.addEventListener("input", ({ target }) => {
    if (!target.matches("#query")) return;
    clearTimeout(searchTimer);
    searchTimer = setTimeout(search, SEARCH_AFTER_MS, target.form);
  });
  app.addEventListener("change", ({ target }) => {
    if (target.form?.matches("[data-on-change]")) submit(target.form);
  });
  app.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button?.matches("[data-suggest]")) suggest(button);
    if (button?.matches("[data-say]")) submit(button.form, null, { text: button.dataset.say });
    if (button?.matches("[data-edits]")) toggleEditing(button.closest(".i-card"));
  });
}
