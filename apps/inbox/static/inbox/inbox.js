// The inbox and Try it. The server renders everything; these modules keep it current.

import { raiseAlerts } from "./alerts.js";
import { stayConnected } from "./connection.js";
import { restoreDrafts } from "./drafts.js";
import { handleForms } from "./forms.js";
import { app, go, live, refresh, request } from "./page.js";
import { handleKeys } from "./shortcuts.js";
import { startAtItsPlace } from "./steady.js";

const SOON_SECONDS = 300;
let clockOffset = 0; // Deadlines follow the server's clock.

function tick() {
  for (const timer of document.querySelectorAll("[data-deadline]")) {
    const seconds = Math.max(0, Math.round((Date.parse(timer.dataset.deadline) - Date.now() - clockOffset) / 1000));
    const minutes = Math.floor(seconds / 60);
    const left = minutes < 60 ? `${minutes}:${String(seconds % 60).padStart(2, "0")}` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
    timer.textContent = `Expires in ${left}`;
    timer.classList.toggle("is-soon", seconds < SOON_SECONDS);
  }
}

function markRead() {
  const pane = document.querySelector("[data-read]");
  if (!pane || document.hidden) return;
  const body = new URLSearchParams({ position: pane.dataset.position });
  request(pane.dataset.read, { method: "POST", body }).catch(() => {}); // The next update tries again.
}

function afterShowing(isUpdate) {
  clockOffset = Date.parse(live().dataset.now) - Date.now();
  tick();
  markRead();
  if (isUpdate) return;
  document.querySelectorAll("[data-scroll]").forEach(startAtItsPlace);
  if (document.activeElement.id !== "query") document.getElementById("search")?.reset();
}

function follow(event) {
  const opener = event.target.closest("[data-opens]");
  if (opener) document.getElementById(opener.dataset.opens).showModal();
  const link = event.target.closest("a[data-go], a[data-reveal]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  if (link.matches("[data-go]")) go(link.href);
  else document.querySelector(link.hash).focus();
}

document.addEventListener("click", follow);
document.addEventListener("visibilitychange", markRead);
app.addEventListener("shown", ({ detail }) => afterShowing(detail.isUpdate));
app.addEventListener("placed", tick);
// The list keeps its order while the pointer is on it, and catches up when it leaves.
app.addEventListener("pointerleave", ({ target }) => target.matches("[data-steady]") && refresh(), true);
// On a phone, the side that was hidden has not been scrolled.
app.addEventListener("change", ({ target }) => target.name === "side" && afterShowing(false));
setInterval(tick, 1000);

restoreDrafts();
handleForms();
handleKeys();
raiseAlerts();
stayConnected();
// The theme hides the page until it has started, and what is hidden cannot be scrolled.
requestAnimationFrame(() => document.fonts.ready.then(() => afterShowing(false)));
