// The socket only says that something changed. After every connect, the page is loaded again.

import { announce, app, refresh } from "./page.js";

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
  const address = new URL(`/ws/inbox?workspace=${app.dataset.workspace}`, location.href);
  address.protocol = location.protocol.replace("http", "ws");
  socket = new WebSocket(address);
  heard = true;
  socket.onopen = () => {
    failures = 0;
    refresh();
  };
  socket.onmessage = ({ data }) => {
    heard = true;
    const notice = JSON.parse(data);
    if (notice.type === "pong") return;
    announce("notice", notice);
    refresh();
  };
  socket.onclose = ({ code }) => drop(code === NOT_ALLOWED);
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
  app.addEventListener("shown", () => socket?.readyState === WebSocket.OPEN && setState("live"));
  app.addEventListener("unreachable", () => setState("offline"));
  app.addEventListener("ended", () => setState("ended"));
  addEventListener("offline", () => drop());
  addEventListener("online", connect);
  document.addEventListener("visibilitychange", () => document.hidden || connect());
  setInterval(checkPulse, PING_MS);
  connect();
}
