// The address and the sign-in of all ticked operations. They follow the import until edited.

import { element } from "./element.js";
import { say } from "./import_card.js";

const section = document.getElementById("import-shared");
const fields = document.getElementById("import-picks").elements;
const secrets = document.getElementById("import-secrets");
const OPEN_SETTINGS = ["name", "username", "token_url", "client_id"];

const edited = new Set();
section.addEventListener("input", ({ target }) => edited.add(target.name.split("_")[0]));

export function reset() {
  edited.clear();
  secrets.replaceChildren();
}

export function baseOf(operation) {
  return fields.base_url.value.trim() || operation.base_url;
}

export function follow(operations, format) {
  section.hidden = !operations.length;
  if (!edited.has("base")) suggestAddress(operations);
  suggestSignIn(operations, format);
  askForSecrets(operations);
  const hosts = new Set(operations.map((each) => baseOf(each).replace(/^.*?:\/\/|\/.*/g, "")));
  const signsIn = fields.auth_kind.value !== "none" || secrets.children.length;
  say(document.getElementById("import-hosts"), signsIn && `Credentials are stored encrypted, and sent only to ${[...hosts].filter(Boolean).join(", ") || "the address that you give"}.`);
}

export function typedSecrets() {
  const typed = [...secrets.querySelectorAll("input")].filter((box) => box.value.trim());
  return Object.fromEntries(typed.map((box) => [box.dataset.slot, box.value]));
}

function suggestAddress(operations) {
  const bases = new Set(operations.map((each) => each.base_url));
  fields.base_url.value = bases.size === 1 ? [...bases][0] : "";
}

function suggestSignIn(operations, format) {
  // Tools in Tool JSON need not belong to one API, so each keeps its own sign-in where it can.
  const keepsOwn = format === "json" && operations.some((each) => ["none", "profile"].includes(each.auth.kind));
  const isPasted = keepsOwn || operations.some((each) => each.pasted.some((slot) => slot.startsWith("auth.")));
  const pasted = fields.auth_kind.querySelector("[value=pasted]");
  pasted.hidden = pasted.disabled = !isPasted;
  if (edited.has("auth")) return;
  const auth = operations.find((each) => each.auth.kind !== "none")?.auth ?? { kind: "none" };
  fields.auth_kind.value = isPasted ? "pasted" : auth.kind.replace("oauth2_code", "profile");
  for (const name of OPEN_SETTINGS) fields[`auth_${name}`].value = auth[name] ?? "";
  fields.auth_scopes.value = [...new Set(operations.flatMap((each) => each.auth.scopes))].join(" ");
  fields.auth_kind.dispatchEvent(new Event("change"));
}

function askForSecrets(operations) {
  const wanted = new Map(operations.flatMap((each) => Object.entries(each.secret_names)));
  for (const box of secrets.querySelectorAll("input")) {
    if (!wanted.delete(box.dataset.slot)) box.parentElement.remove();
  }
  for (const [slot, name] of wanted) {
    const isPasted = operations.some((each) => each.pasted.includes(slot));
    const placeholder = isPasted ? "As imported" : "";
    const box = element("input", { type: "password", autocomplete: "new-password", placeholder });
    const label = element("label", { className: "k-field" });
    box.dataset.slot = slot;
    label.append(element("span", { className: "k-label", textContent: `Secret: ${name}` }), box);
    secrets.append(label);
  }
}
