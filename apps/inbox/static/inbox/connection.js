// The socket brings cards, and says when to load the page again. So does every connect.

import { announce, app, live, refresh, showCard } from "./page.js";

const NOT_ALLOWED = 4003;
const PING_MS = 15000;
const LONGEST_WAIT_MS = 10000;
const LABELS = { live: "Live", offline: "Offline", ended: "Signed out" };

let socket = null;
let heard = false;
let failures = 0;
let retry;

function setState(state) {
  if (app.dataset.connection === state) return;
  const label = document.getElementById("connection");
  app.dataset.connection = label.dataset.state = state;
  label.textContent = LABELS[state];
}

function connect() {
  clearTimeout(retry);
  if (socket) return;
  const address = new URL(`/ws/inbox?page=1&workspace=${app.dataset.workspace}`, location.href);
  address.protocol = location.protocol.replace("http", "ws");
  socket = new WebSocket(address);
  heard = true;
  socket.onopen = () => {
    failures = 0;
    watch();
    refresh();
  };
  socket.onmessage = ({ data }) => {
    heard = true;
    const notice = JSON.parse(data);
    if (notice.html) showCard(notice);
    if (notice.type === "resync") refresh();
    announce("notice", notice);
  };
  socket.onclose = ({ code }) => drop(code === NOT_ALLOWED);
}

const watch = () => socket.send(`watch ${live().dataset.conversation}`);

function afterShowing() {
  if (socket?.readyState !== WebSocket.OPEN) return;
  setState("live");
  watch();
}

function drop(ended = false) {
  if (!socket) return;
  socket.onopen = socket.onmessage = socket.onclose = null;
  socket.close();
  socket = null;
  if (app.dataset.connection !== "ended") setState(ended ? "ended" : "offline");
  // A refused socket looks like a dead network. A page request tells them apart, and keeps the
  // page fresh behind a proxy that passes no sockets.
  if (failures > 0) refresh();
  const wait = Math.min(LONGEST_WAIT_MS, 500 * 2 ** failures++);
  retry = setTimeout(connect, wait * (0.5 + Math.random() / 2));
}

function checkPulse() {
  if (!heard) return drop();
  heard = false;
  if (socket?.readyState === WebSocket.OPEN) socket.send("ping");
}

export function stayConnected() {
  app.addEventListener("shown", afterShowing);
  app.addEventListener("unreachable", () => setState("offline"));
  app.addEventListener("ended", () => setState("ended"));
  addEventListener("offline", () => drop());
  addEventListener("online", connect);
  document.addEventListener("visibilitychange", () => document.hidden || connect());
  setInterval(checkPulse, PING_MS);
  connect();
}
