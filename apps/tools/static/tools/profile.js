// Shows the fields of the chosen kind of sign-in, fills PEM boxes from files, confirms deletions.

import { element } from "./element.js";

const kind = document.querySelector("[name=auth_kind]");

function showKind() {
  for (const part of document.querySelectorAll("[data-kinds]")) {
    part.hidden = !part.dataset.kinds.split(" ").includes(kind.value);
  }
}

function offerFile(area) {
  const picker = element("input", { type: "file" });
  const button = element("button", {
    type: "button",
    className: "k-button profile-file",
    textContent: "Choose a file",
    ariaLabel: `Choose a file: ${area.labels[0].textContent}`,
  });
  button.addEventListener("click", () => picker.click());
  picker.addEventListener("change", async () => {
    if (picker.files[0]) area.value = await picker.files[0].text();
  });
  area.after(button); // Not the picker, whose file name the theme would write into another field.
}

if (kind) {
  kind.addEventListener("change", showKind);
  showKind();
}
document.querySelectorAll("textarea[data-pem]").forEach(offerFile);
for (const form of document.querySelectorAll("form[data-confirm]")) {
  form.addEventListener("submit", (event) => {
    if (!confirm(form.dataset.confirm)) event.preventDefault();
  });
}
