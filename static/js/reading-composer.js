// The message box. Its text stays there, and in this browser's storage, until the server has stored it.

import { Lost, isOpen, newId, request, words } from "./reading-socket.js";
import { follow, state, transcript } from "./reading-transcript.js";

const byId = (id) => document.getElementById(id);
const form = byId("composer");
const key = `draft:${byId("chat").dataset.key}`;
const SAVE_AFTER_MS = 400;

export const box = byId("draft");
export const isTouch = matchMedia("(pointer: coarse)");

let speaker = "user";
// The send that is not yet acknowledged. Repeating it, even after a reload, cannot make a second message.
let unconfirmed = null;
let isSending = false;
let isQueued = false;
let saveTimer = null;

/** Storage may be full or forbidden, and the page must work without it. */
export function remember(name, value) {
  try {
    if (value) localStorage.setItem(name, JSON.stringify(value));
    else localStorage.removeItem(name);
  } catch {}
}

export function recall(name) {
  try {
    return JSON.parse(localStorage.getItem(name));
  } catch {
    return null;
  }
}

function save() {
  clearTimeout(saveTimer);
  saveTimer = null;
  remember(key, box.value && { text: box.value, speaker, unconfirmed });
}

/** Only for browsers whose CSS cannot size a box to its text. */
export function fit(textarea) {
  if (CSS.supports("field-sizing", "content")) return;
  textarea.style.height = "auto";
  textarea.style.height = `${textarea.scrollHeight + 2}px`;
}

function setText(text) {
  box.value = text;
  fit(box);
  save();
}

function refuse(reason) {
  byId("refusal").hidden = !reason;
  byId("refusal").textContent = reason;
}

function setSpeaker(value) {
  speaker = value;
  for (const button of document.querySelectorAll("[data-speaker]")) {
    button.ariaPressed = button.dataset.speaker === speaker;
    if (button.dataset.speaker === speaker) byId("voice").textContent = button.dataset.badge ?? "";
  }
  byId("voice").hidden = speaker === "user";
}

function setQueued(value) {
  isQueued = value;
  byId("queued").hidden = !value;
}

export async function send(text = box.value) {
  if (isSending || (state.live && !text.trim())) return;
  if (state.live && unconfirmed?.text !== text) return refuse(words.busy);
  if ([...text].length > form.dataset.longest) return refuse(words.tooLong);
  if (unconfirmed?.text !== text) unconfirmed = { do: "send", id: newId(), text, follows: state.leaf };
  await deliver();
}

async function deliver() {
  const { text } = unconfirmed;
  const answer = request({ ...unconfirmed, speaker });
  isSending = true;
  save();
  try {
    await answer;
    unconfirmed = null;
    setQueued(false);
    refuse("");
    // Whatever was typed in the meantime stays.
    setText(text && box.value.startsWith(text) ? box.value.slice(text.length) : box.value);
    follow();
  } catch (error) {
    setQueued(error instanceof Lost);
    if (!isQueued) {
      unconfirmed = null;
      refuse(error.message);
      save();
    }
  } finally {
    isSending = false;
  }
}

export function sendQueued() {
  if (isQueued && !isSending && isOpen()) deliver();
}

export async function draftLine() {
  if (!byId("drafting").hidden) return;
  byId("drafting").hidden = false;
  try {
    const line = await request({ do: "draft" }, { patience: 0 });
    setText(box.value ? `${box.value}\n\n${line}` : line);
    box.focus();
  } catch (error) {
    refuse(error.message);
  } finally {
    byId("drafting").hidden = true;
  }
}

function showButtons() {
  const hadFocus = document.activeElement.matches("#send, #stop");
  byId("send").hidden = Boolean(state.live);
  byId("stop").hidden = !state.live;
  if (hadFocus) byId(state.live ? "stop" : "send").focus();
  if (!state.live && byId("refusal").textContent === words.busy) refuse("");
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  send();
});

// Taking the focus from the box would put a phone's keyboard away.
byId("send").addEventListener("pointerdown", (event) => event.preventDefault());

box.addEventListener("input", () => {
  // Changing a message that waits for the connection takes it back.
  if (isQueued) setQueued(false);
  fit(box);
  saveTimer ??= setTimeout(save, SAVE_AFTER_MS);
});

byId("composer-menu").addEventListener("click", ({ target }) => {
  const choice = target.closest("[data-speaker]");
  if (!choice) return;
  setSpeaker(choice.dataset.speaker);
  save();
  box.focus();
});

byId("preview").addEventListener("formdata", ({ formData }) => formData.set("draft", box.value));
addEventListener("pagehide", () => saveTimer && save());
document.addEventListener("visibilitychange", () => saveTimer && save());
transcript.addEventListener("redrawn", showButtons);

const stored = recall(key);
if (stored) {
  unconfirmed = stored.unconfirmed;
  setSpeaker(stored.speaker);
  setText(box.value || stored.text);
}
showButtons();
if (!isTouch.matches && document.activeElement === document.body) box.focus();
