// Konektor's chat widget. It builds every node by hand, so text stays text under any page's CSP.
(() => {
  "use strict";
  const script = document.currentScript;
  const address = new URL(script.src).origin;
  const workspace = encodeURIComponent(script.dataset.workspace);
  if (window.Konektor) return; // The snippet was pasted twice.

  const ANSWER_MS = 10_000;
  const SILENCE_MS = 60_000; // The server speaks every 25 seconds.
  const PHONE = matchMedia("(max-width: 520px), (max-height: 480px)");
  const NAMES = { customer: "visitor", agent: "agent", staff: "team" };
  const PROBLEMS = { rate_limited: "too_fast", message_too_long: "too_long", identity_refused: "signed_out" };
  const ICONS = {
    open: "M4 5h16v12H9l-5 4z",
    close: "M6 6l12 12M18 6L6 18",
    send: "M12 19V5M6 11l6-6 6 6",
    start_again: "M11 5H5v14h14v-6M10 14l1-4 7-7 3 3-7 7z",
  };

  const random = (bytes) =>
    Array.from(crypto.getRandomValues(new Uint8Array(bytes)), (n) => n.toString(16).padStart(2, "0")).join("");

  // Storage can be blocked or full. The chat then lasts as long as the page.
  function stored(area, key, value) {
    try {
      if (value !== undefined) window[area].setItem(key, JSON.stringify(value));
      return JSON.parse(window[area].getItem(key)) ?? {};
    } catch {
      return {};
    }
  }

  // Each customer of this browser has a slot, which does not spell out their id.
  function slotOf(identity) {
    let who = identity;
    try {
      who = String(JSON.parse(atob(identity.split(".")[1].replace(/-/g, "+").replace(/_/g, "/"))).sub);
    } catch {} // A guest, or an identity that the server will refuse.
    return `konektor:${workspace}:${[...who].reduce((sum, c) => (sum * 131 + c.codePointAt(0)) >>> 0, 0)}`;
  }

  function node(tag, attributes, ...children) {
    const made = document.createElementNS(`http://www.w3.org/${/svg|path/.test(tag) ? "2000/svg" : "1999/xhtml"}`, tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.append(...children);
    return made;
  }

  function draw({ texts, styles }) {
    const icon = (name) => node("svg", { viewBox: "0 0 24 24", "aria-hidden": true }, node("path", { d: ICONS[name] }));
    const button = (name, type = "button") =>
      node("button", { type, class: name, title: texts[name], "aria-label": texts[name] }, icon(name));
    const view = {
      unread: node("span", { class: "unread" }),
      announcer: node("p", { class: "announcer", "aria-live": "polite" }),
      again: button("start_again"),
      close: button("close"),
      log: node("div", { class: "log", role: "log", tabindex: 0, "aria-labelledby": "title" }),
      state: node("p", { class: "state", role: "status" }),
      problem: node("p", { class: "problem", role: "alert" }),
      input: node("textarea", { rows: 1, dir: "auto", enterkeyhint: "send", placeholder: texts.placeholder, "aria-label": texts.placeholder }),
    };
    view.launcher = node("button", { class: "launcher", "aria-haspopup": "dialog" }, icon("open"), texts.open, view.unread);
    view.form = node("form", {}, view.input, button("send", "submit"));
    const header = node("div", { class: "header" }, node("h2", { id: "title" }, texts.title), view.again, view.close);
    view.panel = node("dialog", { "aria-labelledby": "title" }, header, view.log, view.state, view.problem, view.form);
    const host = document.body.appendChild(document.createElement("konektor-chat"));
    const root = host.attachShadow({ mode: "open" });
    const sheet = new CSSStyleSheet();
    sheet.replaceSync(styles);
    root.adoptedStyleSheets = [sheet];
    const dir = getComputedStyle(document.body).direction;
    root.append(node("div", { class: "widget", dir }, view.launcher, view.announcer, view.panel));
    return view;
  }

  // A socket that comes back by itself, and says hello each time.
  function connect(hello, onFrame, onDrop) {
    let socket, timer, failures = 0;
    const later = (action, ms) => {
      clearTimeout(timer);
      timer = setTimeout(action, ms);
    };
    const end = () => {
      clearTimeout(timer);
      socket.onopen = socket.onmessage = socket.onclose = null;
      socket.close();
    };
    const drop = () => {
      end();
      later(open, Math.min(500 * 2 ** failures++, 20_000) * (0.5 + Math.random()));
      onDrop();
    };
    const send = (frame) => {
      socket.send(JSON.stringify(frame));
      later(drop, ANSWER_MS);
    };
    const open = () => {
      socket = new WebSocket(`${address.replace("http", "ws")}/ws/widget/${workspace}`);
      later(drop, ANSWER_MS);
      socket.onopen = () => send(hello);
      socket.onclose = drop;
      socket.onmessage = ({ data }) => {
        failures = 0;
        later(drop, SILENCE_MS);
        onFrame(JSON.parse(data));
      };
    };
    open();
    return { send, end, hurry: () => socket.readyState > WebSocket.OPEN && open() };
  }

  class Chat {
    constructor(looks, identity) {
      Object.assign(this, looks, draw(looks));
      this.launcher.onclick = () => this.open();
      this.close.onclick = () => this.panel.close();
      this.panel.onclose = () => this.closed();
      this.again.onclick = () => confirm(this.texts.leave) && this.startAgain();
      this.input.oninput = () => this.keep();
      this.form.onsubmit = (event) => (event.preventDefault(), this.say());
      this.panel.onkeydown = (event) => this.pressed(event);
      addEventListener("online", () => this.line?.hurry());
      addEventListener("storage", ({ key }) => key === this.slot && this.followOtherTab());
      PHONE.onchange = () => this.panel.open && (this.panel.close(), this.show());
      this.identify(identity);
      if (stored("sessionStorage", this.slot).open && !PHONE.matches) this.reopenQuietly();
    }

    identify(identity) {
      const slot = slotOf(identity);
      this.identity = identity;
      if (slot !== this.slot) {
        const { unsent = [], draft = "" } = stored("sessionStorage", slot);
        this.slot = slot;
        this.input.value = draft;
        this.begin(stored("localStorage", slot), unsent);
      }
      this.dial();
    }

    begin({ token, seen }, unsent) {
      Object.assign(this, { token, seen, unsent, bubbles: new Map() });
      this.log.replaceChildren(this.bubble({ role: "agent", text: this.texts.greeting }));
      this.unread.textContent = this.announcer.textContent = this.latest = "";
      this.showState("");
      for (const message of unsent) this.showUnsent(message);
    }

    // Someone who has never written costs no socket, and has nothing stored.
    dial() {
      this.line?.end();
      this.line = this.flying = this.ready = null;
      this.complain("");
      this.again.hidden = !this.token;
      if (!this.token) return;
      const dropped = () => {
        this.flying = this.ready = null;
        this.complain("offline");
      };
      this.line = connect({ token: this.token, identity: this.identity }, (frame) => this.hear(frame), dropped);
    }

    hear({ type, code, detail, state, messages }) {
      if (type !== "news") return this.refused(type, code, detail);
      if (!this.ready) this.complain("");
      this.ready = true;
      const following = this.log.scrollHeight - this.log.scrollTop - this.log.clientHeight < 80;
      for (const message of messages) this.arrive(message);
      this.showState(state);
      if (following) this.scroll();
      this.noteUnread();
      this.flush();
    }

    arrive(message) {
      const known = this.bubbles.get(message.id);
      if (known) {
        known.querySelector(".sending")?.remove();
        this.unsent = this.unsent.filter(({ id }) => id !== message.id);
        return this.keep();
      }
      this.bubbles.set(message.id, this.log.insertBefore(this.bubble(message), this.bubbles.get(this.unsent[0]?.id) ?? null));
      if (message.role !== "customer") this.latest = message.id;
    }

    refused(type, code, detail) {
      console.warn(`Konektor: ${detail}`);
      this.complain(PROBLEMS[code] ?? "unavailable");
      if (type === "ended") {
        this.line.end();
        this.line = this.ready = null;
      } else {
        // What was not taken goes back into the box.
        this.input.value = [...this.unsent.map(({ text }) => text), this.input.value].filter(Boolean).join("\n");
        for (const { id } of this.unsent.splice(0)) this.bubbles.get(id).remove();
        this.keep();
      }
      if (code === "identity_refused") dispatchEvent(new Event("konektor:identity-refused"));
    }

    say() {
      const text = this.input.value.replace(/[\0\p{Surrogate}]/gu, "").trim();
      if (!text) return;
      if ([...text].length > this.longest) return this.complain("too_long");
      const message = { id: random(12), text };
      this.unsent.push(message);
      this.input.value = "";
      this.input.focus();
      this.showUnsent(message);
      this.keep();
      this.token ??= random(32);
      this.remember();
      if (!this.line) this.dial();
      if (this.ready) this.complain("");
      this.flush();
    }

    // One at a time, so that they keep their order and a refusal is about the first.
    flush() {
      const [next] = this.unsent;
      if (this.ready && next && next !== this.flying) this.line.send((this.flying = next));
    }

    startAgain() {
      this.begin({}, []);
      this.remember();
      this.keep();
      this.dial();
      this.input.focus();
    }

    followOtherTab() {
      const other = stored("localStorage", this.slot);
      if (other.token === this.token) return;
      this.begin(other, other.token ? this.unsent : []);
      this.dial();
    }

    open() {
      if (!this.panel.open) this.show();
      this.input.focus();
    }

    show() {
      PHONE.matches ? this.panel.showModal() : this.panel.show();
      this.shown();
    }

    // After a reload it must not take the focus from the page, as show() would.
    reopenQuietly() {
      this.panel.open = true;
      this.shown();
    }

    shown() {
      this.launcher.hidden = true;
      this.scroll();
      this.noteUnread();
      this.keep();
    }

    closed() {
      if (this.panel.open) return;
      this.launcher.hidden = false;
      this.launcher.focus();
      this.keep();
    }

    pressed(event) {
      event.stopPropagation(); // Typing here must not set off the page's shortcuts.
      if (event.isComposing) return;
      if (event.key === "Escape") this.panel.close();
      if (event.key === "Enter" && !event.shiftKey && event.target === this.input) {
        event.preventDefault();
        this.say();
      }
    }

    bubble({ role, text }) {
      const name = node("small", { class: "name" }, this.texts[NAMES[role]]);
      return node("div", { class: `message ${role}` }, name, node("p", { dir: "auto" }, text));
    }

    showUnsent({ id, text }) {
      const bubble = this.log.appendChild(this.bubble({ role: "customer", text }));
      bubble.append(node("small", { class: "sending" }, this.texts.sending));
      this.bubbles.set(id, bubble);
      this.scroll();
    }

    showState(state) {
      this.state.className = `state ${state}`;
      this.write(this.state, state);
    }

    noteUnread() {
      if (this.panel.open && this.latest && this.seen !== this.latest) {
        this.seen = this.latest;
        this.remember();
      }
      const name = this.latest && this.seen !== this.latest ? "unread" : "";
      for (const place of [this.unread, this.announcer]) this.write(place, name);
    }

    // Only on a change, or a screen reader would say it again.
    write(place, name) {
      const text = this.texts[name] ?? "";
      if (place.textContent !== text) place.textContent = text;
    }

    complain = (name) => this.write(this.problem, name);
    scroll = () => (this.log.scrollTop = this.log.scrollHeight);
    remember = () => stored("localStorage", this.slot, { token: this.token, seen: this.seen });
    keep = () => stored("sessionStorage", this.slot, { unsent: this.unsent, draft: this.input.value, open: this.panel.open });
  }

  let chat, identity = script.dataset.identity ?? "";
  const parsed = new Promise((done) => (document.readyState === "loading" ? addEventListener("DOMContentLoaded", done) : done()));
  const started = Promise.all([fetch(`${address}/widget/${workspace}`, { credentials: "omit" }), parsed])
    .then(([answer]) => answer.json())
    .then(
      (looks) => (chat = new Chat(looks, identity.trim())),
      () => console.warn(`Konektor: the chat is off, or ${location.origin} is not listed on its Chat widget page.`),
    );
  window.Konektor = {
    open: () => started.then(() => chat?.open()),
    identify(signed) {
      identity = signed ?? "";
      chat?.identify(identity.trim());
    },
  };
})();
