import { say, send } from "./agent-server.js";

const form = document.querySelector("#upload");
const outcome = document.querySelector("#outcome");

function forgetOutcome(event) {
  event.stopPropagation(); // The theme's listener expects its own file widget.
  outcome.replaceChildren();
}

form.addEventListener("change", forgetOutcome, { capture: true });
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const shown = event.submitter?.value ?? "";
  say(outcome, shown ? "Applying…" : "Comparing…", "");
  try {
    outcome.innerHTML = await (await send(location.pathname, form, { shown })).text();
  } catch (error) {
    say(outcome, error.message, "is-bad");
  }
  outcome.focus();
});
