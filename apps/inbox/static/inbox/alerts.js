// A new card is counted in the title, heard, and announced outside the window.

import { app, go, live } from "./page.js";
import { preference } from "./preferences.js";

const QUIET_MS = 3000;
const title = document.title;
const sound = preference("alert-sound", true);
const notify = preference("alert-notify", false);
let audio;
let lastAlert = -Infinity;

function showCount() {
  const { waiting } = live().dataset;
  document.title = waiting === "0" ? title : `(${waiting}) ${title}`;
}

function chime() {
  // A browser plays nothing before the first click or key, and would save it up for then.
  if (!navigator.userActivation?.hasBeenActive) return;
  audio ??= new AudioContext();
  [660, 880].forEach((frequency, index) => {
    const start = audio.currentTime + index * 0.12;
    const tone = new OscillatorNode(audio, { frequency });
    const volume = new GainNode(audio);
    volume.gain.setValueAtTime(0.15, start).exponentialRampToValueAtTime(0.001, start + 0.4);
    tone.connect(volume).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 0.4);
  });
}

// It names no values, since it may show on a locked screen.
function showNotification(card) {
  const notification = new Notification(`${card.caller} wants to run ${card.tool}`, { tag: card.id });
  notification.onclick = () => {
    window.focus();
    const address = `${app.dataset.home}cards/${card.id}/`;
    if (live().matches(".i-inbox")) go(address);
    else location.assign(address);
  };
}

function alertOf({ detail: notice }) {
  if (notice.type !== "approval.created" || notice.approval.call_status !== "waiting") return;
  if (performance.now() - lastAlert < QUIET_MS) return;
  lastAlert = performance.now();
  if (sound.checked) chime();
  if (notify.checked && !document.hasFocus() && window.Notification?.permission === "granted") {
    showNotification(notice.approval);
  }
}

async function askPermission() {
  const refused = notify.checked && (await window.Notification?.requestPermission()) !== "granted";
  if (refused) notify.click();
  document.getElementById("alert-blocked").hidden = !refused;
}

export function raiseAlerts() {
  showCount();
  app.addEventListener("shown", showCount);
  app.addEventListener("placed", showCount);
  app.addEventListener("notice", alertOf);
  sound.addEventListener("change", () => sound.checked && chime());
  notify.addEventListener("change", askPermission);
}
