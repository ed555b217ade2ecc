import { post } from "./server.js";

const problem = document.getElementById("switch-problem");

for (const toggle of document.querySelectorAll(".t-switch")) {
  toggle.addEventListener("click", async (event) => {
    if (toggle.ariaBusy) return event.preventDefault();
    toggle.ariaBusy = "true";
    problem.hidden = true;
    try {
      await post(`${toggle.dataset.url}?to=${toggle.checked ? "on" : "off"}`);
    } catch (refused) {
      toggle.checked = !toggle.checked;
      problem.textContent = refused.message;
      problem.hidden = false;
    }
    toggle.ariaBusy = null;
  });
}
