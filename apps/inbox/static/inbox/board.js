// Puts a card that came over the socket on the page, ahead of the page's next load.

import { morph } from "./morph.js";

export function placeCard(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html").querySelector(".i-card");
  const shown = document.getElementById(fresh.id);
  if (shown) return morph(shown, fresh);
  const board = document.querySelector("[data-board]");
  const ofItsKind = `.i-card.is-${board?.dataset.board}`;
  if (!fresh.matches(ofItsKind) || board.querySelector("#more")) return;
  if (board.querySelectorAll(ofItsKind).length >= Number(board.dataset.room)) return;
  board.querySelector(".i-empty")?.remove();
  board.querySelector(".i-flow").append(fresh);
}
