// The chat page: keys, gestures, and catching up whenever the tab may have missed something.

import { perform } from "./reading-actions.js";
import { box, isTouch, send, sendQueued } from "./reading-composer.js";
import { connect, isOpen, showConnection, socket } from "./reading-socket.js";
import { catchUp, passageOf, state, watchEdges } from "./reading-transcript.js";
import { toast } from "./site.js";

const WAKE_PATIENCE_MS = 4000;
const RETRY_MS = 2000;
const SWIPE_PX = 70;

function greet(options) {
  if (!isOpen()) return;
  catchUp(options).then(
    () => {
      showConnection("open");
      watchEdges();
      sendQueued();
    },
    () => {
      showConnection("lost");
      setTimeout(greet, RETRY_MS);
    },
  );
}

socket.addEventListener("open", () => greet());
socket.addEventListener("trouble", ({ detail }) => toast(detail.text));
document.addEventListener("visibilitychange", () => document.hidden || greet({ patience: WAKE_PATIENCE_MS }));
addEventListener("online", () => greet({ patience: WAKE_PATIENCE_MS }));
connect();

function onLast(action) {
  const passage = passageOf(state.leaf);
  if (passage && !state.live) perform(action, passage);
}

function keyInEditor(event, editor) {
  if (event.key === "Escape") editor.reset();
  else if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) editor.requestSubmit();
}

/** What a key does when it is not needed for typing. */
function shortcut({ key, shiftKey, target }) {
  if (key === "?") return () => document.getElementById("keys").showModal();
  if (key === "ArrowLeft") return () => onLast("previous");
  if (key === "ArrowRight") return () => onLast("next");
  // Anywhere else, Up scrolls.
  if (key !== "ArrowUp" || target !== box) return null;
  const own = [...document.querySelectorAll(".passage:not(.character, .nudge)")].at(-1);
  return shiftKey ? () => own && perform("edit", own) : () => onLast("edit");
}

document.addEventListener("keydown", (event) => {
  // Safari ends a composition before its Enter arrives, and only the key code tells.
  if (event.isComposing || event.keyCode === 229) return;
  const { key, target } = event;
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (target === box && key === "Enter") {
    if (event.shiftKey || (isTouch.matches && !hasModifier)) return;
    event.preventDefault();
    if (!event.repeat) send();
    return;
  }
  if (target === box && box.value && key !== "Escape") return;
  if (target.closest(".editor")) return keyInEditor(event, target.closest(".editor"));
  if (document.querySelector("dialog[open], :popover-open")) return;
  if (key === "Escape" && state.live) return perform("stop");
  if (hasModifier || event.repeat || (target !== box && target.matches("input, textarea, select"))) return;
  const act = shortcut(event);
  if (act) {
    event.preventDefault();
    act();
  }
});

let touched = null;
const passages = document.getElementById("passages");

// On a zoomed page, a finger pans.
visualViewport.addEventListener("resize", () => passages.classList.toggle("zoomed", visualViewport.scale > 1.01));

passages.addEventListener(
  "touchstart",
  ({ touches, target }) => {
    const passage = touches.length === 1 && !target.closest("table, .editor") && target.closest(".passage");
    touched = passage && { passage, x: touches[0].clientX, y: touches[0].clientY };
  },
  { passive: true },
);

passages.addEventListener("touchend", ({ changedTouches: [touch] }) => {
  if (!touched || state.live || passages.matches(".zoomed") || !getSelection().isCollapsed) return;
  const [across, down] = [touch.clientX - touched.x, touch.clientY - touched.y];
  if (Math.abs(across) > SWIPE_PX && Math.abs(across) > 3 * Math.abs(down)) {
    perform(across < 0 ? "next" : "previous", touched.passage);
  }
});
