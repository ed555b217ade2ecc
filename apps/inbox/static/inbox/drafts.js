// What is typed in a [data-draft] field outlives a change of conversation, and a reload.

const keyOf = (id) => `konektor.draft.${id}`;

export const draftOf = (id) => sessionStorage.getItem(keyOf(id)) ?? "";

export function setDraft(id, text) {
  if (text) sessionStorage.setItem(keyOf(id), text);
  else sessionStorage.removeItem(keyOf(id));
  const field = document.getElementById(id);
  if (field && field.value !== text) field.value = text;
}

export function restoreDrafts() {
  for (const field of document.querySelectorAll("[data-draft]")) {
    setDraft(field.id, field.value || draftOf(field.id));
  }
}

document.addEventListener("input", ({ target }) => {
  if (target.matches("[data-draft]")) setDraft(target.id, target.value);
});
