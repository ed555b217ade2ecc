// Keeps what someone is about to press where it is, while the page changes around it.

const NEAR_THE_END = 60;
const PAUSE_MS = 500;
const OPEN_ON_THE_BOARD = "[data-board] :is(.is-waiting, .is-draft, .is-unknown)";
let pointer = null;

document.addEventListener("pointermove", (event) => {
  pointer = event.pointerType === "touch" ? null : [event.clientX, event.clientY];
});
document.documentElement.addEventListener("pointerleave", () => (pointer = null));

export const underPointer = (selector) => pointer && document.elementFromPoint(...pointer)?.closest(selector);

const top = (element) => element.getBoundingClientRect().top;
const scrollers = () => [...document.querySelectorAll("[data-scroll]")];
const isAtEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_THE_END;

function placeOf(button) {
  const { x, y } = button.getBoundingClientRect();
  return { x, y, version: button.closest("[data-version]")?.dataset.version };
}

// Runs `change`. A thread that was at its end stays there, unless a control in it is in use.
export function holdingStill(change) {
  const buttons = new Map([...document.querySelectorAll("#live button")].map((b) => [b, placeOf(b)]));
  const anchor = anchorElement();
  const anchorTop = anchor && top(anchor);
  const following = new Map(scrollers().map((box) => [box, isAtEnd(box) || "following" in box]));
  const boardWasDone = !document.querySelector(OPEN_ON_THE_BOARD);

  change();

  for (const box of scrollers()) {
    delete box.following;
    if (!following.has(box)) startAtItsPlace(box);
    else if (box.contains(anchor)) scrollBy(box, top(anchor) - anchorTop);
    else if (following.get(box) && box.dataset.scroll === "end") scrollToEnd(box);
  }
  // Closed cards stay on the board, and must not hide the next one.
  if (boardWasDone && !anchor) document.querySelector(OPEN_ON_THE_BOARD)?.scrollIntoView({ block: "nearest" });
  document.querySelectorAll("#live button").forEach((button) => pauseIfMoved(button, buttons.get(button)));
}

function anchorElement() {
  const typing = document.activeElement?.closest("[data-scroll] :is(input, textarea, select)");
  return underPointer("[data-scroll] :is(button, a, input, select, textarea, .i-decide)") ?? typing;
}

// Where there is no room to scroll, padding makes some.
function scrollBy(box, distance) {
  const flow = box.firstElementChild;
  const wanted = box.scrollTop + distance;
  const grow = (side, by) => (flow.style[side] = `${parseFloat(getComputedStyle(flow)[side]) + by}px`);
  const lacking = wanted + box.clientHeight - flow.offsetHeight;
  if (wanted < 0) grow("paddingTop", -wanted);
  else if (wanted > 0 && lacking > 0) grow("paddingBottom", lacking);
  box.scrollTop = wanted;
}

function scrollToEnd(box) {
  box.firstElementChild.removeAttribute("style");
  box.scrollTop = box.scrollHeight;
}

// A button that has just appeared, moved or changed its meaning takes no press meant for another.
function pauseIfMoved(button, before) {
  const now = placeOf(button);
  const same = before && Math.hypot(now.x - before.x, now.y - before.y) < 4 && now.version === before.version;
  if (!same) button.animate({ pointerEvents: ["none", "none"] }, PAUSE_MS);
  if (before && now.version !== before.version) button.blur();
}

export function startAtItsPlace(box) {
  if (box.dataset.scroll === "end") scrollToEnd(box);
  document.getElementById(box.dataset.focus)?.scrollIntoView({ block: "nearest" });
}

// After someone's own message or decision, they want to see what follows it.
export function followTheEnd() {
  scrollers().forEach((box) => (box.following = true));
}
