// Puts a card that came over the socket on the page, ahead of the page's next load.

import { morph } from "./morph.js";

export function placeCard({ html, waiting }, page) {
  if (page.dataset.conversation) return;
  page.dataset.waiting = waiting;
  page.querySelector("#view-approval .i-count")?.replaceChildren(waiting);
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector(".i-card");
  const shown = page.querySelector(`#${fresh.id}`);
  if (shown) return morph(shown, fresh);
  const board = page.querySelector("[data-board]");
  const ofItsKind = `.i-card.is-${board?.dataset.board}`;
  if (!fresh.matches(ofItsKind) || board.querySelector("#more")) return;
  if (board.querySelectorAll(ofItsKind).length >= Number(board.dataset.room)) return;
  board.querySelector(".i-empty")?.remove();
  if (page.dataset.pane === "board") page.querySelector("#no-rows")?.remove();
  board.querySelector(".i-flow").append(fresh);
}
