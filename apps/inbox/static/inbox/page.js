// Loads the live part of the page: again when something changed, or anew for another address.

import { placeCard } from "./board.js";
import { restoreDrafts } from "./drafts.js";
import { morph } from "./morph.js";
import { holdingStill, underPointer } from "./steady.js";

const SHORTEST_REST_MS = 150;
const HIDDEN_REST_MS = 2000;
const RETRY_MS = 3000;
const PATIENCE_MS = 20000;

export const app = document.getElementById("inbox");
export const live = () => document.getElementById("live");
export const announce = (name, detail) => app.dispatchEvent(new CustomEvent(name, { detail }));

// It names the page's workspace, since another tab may have switched the session's.
export function request(address, options = {}) {
  const url = new URL(address, location.href);
  url.searchParams.set("workspace", app.dataset.workspace);
  const headers = { "X-Inbox-Live": "1", "X-CSRFToken": csrfToken() };
  return fetch(url, { ...options, headers, redirect: "manual" });
}

// Signing in or switching workspace in another tab changes the token.
const csrfToken = () => document.cookie.match(/(?:^|; )csrftoken=(\w+)/)?.[1] ?? app.dataset.csrf;

export const isSignedOut = (response) => response.type === "opaqueredirect";

let newest = 0; // An answer is shown only if no later request has been made.
let shownAddress = location.href;
let cardsSinceAsking = []; // The answer that is on its way may be older than these.

async function load() {
  const ticket = ++newest;
  cardsSinceAsking = [];
  const address = location.href;
  const isUpdate = address === shownAddress;
  const url = new URL(address);
  if (isUpdate) {
    document.querySelectorAll("[data-board] [data-call]").forEach((card) => url.searchParams.append("keep", card.dataset.call));
  }
  const response = await request(url, { signal: AbortSignal.timeout(PATIENCE_MS) });
  const html = await response.text();
  if (ticket !== newest) return;
  // What was open has been deleted, or is no longer this member's to see.
  const opened = ["thread", "call"].includes(live().dataset.pane) || !isUpdate;
  if (response.status === 404 && opened && url.pathname !== app.dataset.home) return go(app.dataset.home);
  if (isSignedOut(response) || [403, 404].includes(response.status)) return announce("ended");
  if (!response.ok) throw new Error(response.statusText);
  shownAddress = address;
  show(new DOMParser().parseFromString(html, "text/html").getElementById("live"), isUpdate);
}

function show(fresh, isUpdate) {
  const focused = document.activeElement;
  cardsSinceAsking.forEach((card) => placeCard(card, fresh));
  holdingStill(() => {
    morph(live(), fresh, isUpdate && underPointer("[data-steady]"));
    restoreDrafts();
  });
  if (document.activeElement === document.body && focused.matches("a")) focused.focus({ preventScroll: true });
  announce("shown", { isUpdate });
}

export function showCard(card) {
  cardsSinceAsking.push(card);
  holdingStill(() => placeCard(card, live()));
  announce("placed");
}

// For what the person at the page did: it waits for no rest.
export async function loadNow() {
  try {
    await load();
  } catch {
    announce("unreachable");
    setTimeout(refresh, RETRY_MS);
  }
}

let wanted = false;
let running = false;

// However many notices come, one request is under way, and a slow server gets longer rests.
export async function refresh() {
  wanted = true;
  if (running) return;
  running = true;
  while (wanted) {
    wanted = false;
    const started = performance.now();
    await loadNow();
    const rest = Math.max(document.hidden ? HIDDEN_REST_MS : SHORTEST_REST_MS, 3 * (performance.now() - started));
    await new Promise((resolve) => setTimeout(resolve, Math.min(rest, RETRY_MS)));
  }
  running = false;
}

export function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  shownAddress = null;
  return loadNow();
}

addEventListener("popstate", loadNow);
