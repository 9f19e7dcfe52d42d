// The chat's socket. htmx connects and reconnects; this adds requests with answers, and notices a dead line.

export const words = document.getElementById("words").dataset;
/** Fires "open", and each frame of the server's under its type. */
export const socket = new EventTarget();

const SIGNED_OUT = 4401;
const NO_SUCH_CHAT = 4404;
const PATIENCE_MS = 15000;

const element = document.getElementById("socket");
const indicator = document.getElementById("connection");
const waiting = new Map();
let connection;
let count = 0;

/** The request may or may not have arrived. */
export class Lost extends Error {}

export const isOpen = () => connection?.socket?.readyState === WebSocket.OPEN;

/** Resolves to the text that was asked for, if any. Rejects with the server's words, or with Lost. */
export function request(command, { patience = PATIENCE_MS } = {}) {
  return new Promise((resolve, reject) => {
    if (!isOpen()) return reject(new Lost(words.offline));
    const number = ++count;
    // Half a surrogate pair, as a cut-off paste may end with, is no valid JSON to the server.
    const whole = (_name, value) => (typeof value === "string" ? value.toWellFormed() : value);
    connection.socket.send(JSON.stringify({ number, command }, whole));
    waiting.set(number, { resolve, reject, timer: patience && setTimeout(reconnect, patience) });
  });
}

/** crypto.randomUUID is missing from pages served over plain HTTP, as on a home network. */
export function newId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (n) => n.toString(16).padStart(2, "0")).join("");
}

export function showConnection(state) {
  document.getElementById("chat").dataset.connection = indicator.dataset.state = state;
  indicator.firstElementChild.textContent = indicator.title = indicator.dataset[state];
}

/** Call it once everything listens. htmx may have read the page before its extension had loaded. */
export function connect() {
  htmx.process(element);
  element.dispatchEvent(new Event("ready"));
}

/** A socket that died in its sleep can take minutes to report it, so htmx is told now. */
function reconnect() {
  connection.socket.dispatchEvent(new CloseEvent("close", { code: 1006 }));
}

element.addEventListener("htmx:ws:after:connection", ({ detail }) => {
  connection = detail.connection;
  socket.dispatchEvent(new Event("open"));
});

element.addEventListener("htmx:ws:close", ({ detail }) => {
  if (detail.code === SIGNED_OUT) location.reload();
  if (detail.code === NO_SUCH_CHAT) location.assign("/");
  showConnection("lost");
  for (const { reject, timer } of waiting.values()) {
    clearTimeout(timer);
    reject(new Lost(words.offline));
  }
  waiting.clear();
});

element.addEventListener("htmx:ws:before:message:incoming", (event) => {
  event.preventDefault();
  const frame = JSON.parse(event.detail.message.data);
  socket.dispatchEvent(new CustomEvent(frame.type, { detail: frame }));
});

socket.addEventListener("answer", ({ detail: { number, refused, text } }) => {
  const asked = waiting.get(number);
  if (!asked) return;
  waiting.delete(number);
  clearTimeout(asked.timer);
  if (refused) asked.reject(new Error(refused));
  else asked.resolve(text);
});

// htmx closes the socket for good when the page is left, and the Back button may bring the page back.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
