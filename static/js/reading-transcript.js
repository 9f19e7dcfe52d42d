// The messages on the page: kept as the server says, without moving what the reader is looking at.

import { request, socket } from "./reading-socket.js";

const byId = (id) => document.getElementById(id);
const scroller = byId("scroller");
const passages = byId("passages");
const windowLine = byId("window-line");
const NEAR_END_PX = 6;

/** What the server last said of this tab's stretch of the chat. */
export let state = JSON.parse(byId("state").textContent);
/** Fires "redrawn" after each change of state. */
export const transcript = new EventTarget();
export const passageOf = (id) => byId(`m${id}`);
export const idOf = (passage) => Number(passage.id.slice(1));

let following = true;
let lastTop = 0;
let newest = state.leaf ?? 0;

function setFollowing(value) {
  following = value && state.last === null;
  if (byId("to-end").hidden !== following) byId("to-end").hidden = following;
  scroller.classList.toggle("following", following);
}

export function follow() {
  setFollowing(true);
  scroller.scrollTop = scroller.scrollHeight;
  lastTop = scroller.scrollTop;
}

export function followIfAtEnd() {
  setFollowing(scroller.scrollHeight - scroller.clientHeight - scroller.scrollTop < NEAR_END_PX);
}

/** Tells the server what is on the page, which answers with whatever has changed since. */
export function catchUp(options) {
  const versions = Object.fromEntries(state.order.map((id, at) => [id, state.versions[at]]));
  return request({ do: "hello", first: state.first, last: state.last, versions }, options);
}

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/** What the reader did to a message outlives its redrawing: open folds, an edit under way. */
function carryOver(old, fresh) {
  for (const { dataset } of old.querySelectorAll("[data-fold][open]")) {
    fresh.querySelector(`[data-fold="${dataset.fold}"]`)?.setAttribute("open", "");
  }
  const editor = old.querySelector(".editor");
  if (editor) fresh.querySelector("header").after(editor);
}

function arrange(html) {
  const kept = new Set(state.order);
  for (const passage of passages.querySelectorAll(":scope > .passage")) {
    if (!kept.has(idOf(passage))) passage.remove();
  }
  let previous = null;
  for (const id of state.order) {
    const old = passageOf(id);
    const fresh = html[id] && parse(html[id]).firstElementChild;
    if (fresh && old) {
      carryOver(old, fresh);
      old.replaceWith(fresh);
    } else if (fresh) {
      if (previous) previous.after(fresh);
      else passages.prepend(fresh);
    }
    previous = fresh || old;
  }
}

function markLandmarks() {
  byId("older").hidden = !state.older;
  byId("frontispiece").hidden = state.older;
  byId("newer").hidden = state.last === null;
  windowLine.hidden = state.window === null;
  const opening = passageOf(state.window);
  if (opening && windowLine.nextElementSibling !== opening) opening.before(windowLine);
  const [marked, last] = [passages.querySelector(".last"), passageOf(state.leaf)];
  if (marked !== last) {
    marked?.classList.remove("last");
    last?.classList.add("last");
  }
}

/** The first message in view that will still be there, or the nearest above it, and where it stands. */
function bookmark(order) {
  const staying = state.order.filter((id) => order.includes(id));
  const edge = scroller.getBoundingClientRect().top;
  const id = staying.find((each) => passageOf(each).getBoundingClientRect().bottom > edge) ?? staying.at(-1);
  return id && { id, top: passageOf(id).getBoundingClientRect().top };
}

function restoreFocus(focused, place) {
  if (focused.isConnected) return focused.focus({ preventScroll: true });
  const passage = passageOf(state.order[place] ?? state.order.at(-1));
  const twin = passage?.querySelector(`[data-do="${focused.dataset.do}"]:enabled`);
  (twin ?? passage)?.focus({ preventScroll: true });
}

function announce(passage) {
  const parts = passage?.querySelectorAll(":scope > :is(header, .prose, .ending)") ?? [];
  const spoken = Array.from(parts, (part) => (part.matches(".prose") ? part : part.firstElementChild).textContent);
  byId("announcer").textContent = spoken.join("\n");
}

/** The notices and the price of the next message read themselves again. */
export function promptChanged() {
  document.body.dispatchEvent(new Event("prompt:changed"));
}

socket.addEventListener("transcript", ({ detail }) => {
  const before = state;
  const mark = !following && bookmark(detail.state.order);
  const focused = document.activeElement;
  const focusedPassage = focused.closest(".passage");
  state = detail.state;
  arrange(detail.html);
  markLandmarks();
  if (mark) scroller.scrollTop += passageOf(mark.id).getBoundingClientRect().top - mark.top;
  if (mark || state.last !== null) followIfAtEnd();
  if (focusedPassage && !focusedPassage.isConnected) restoreFocus(focused, before.order.indexOf(idOf(focusedPassage)));

  // A quick reply may be over before this tab has seen it live.
  const isNew = state.leaf > newest && passageOf(state.leaf)?.matches(".character");
  newest = Math.max(newest, state.leaf);
  if (!state.live && (before.live || isNew)) {
    announce(passageOf(before.live ?? state.leaf));
    promptChanged();
  }
  transcript.dispatchEvent(new Event("redrawn"));
});

socket.addEventListener("text", ({ detail: frame }) => {
  const passage = passageOf(frame.message);
  if (passage?.dataset.status !== "live") return;
  const prose = passage.querySelector(".prose");
  const thinking = passage.querySelector(".thinking");
  if (frame.anew) {
    prose.replaceChildren(document.createElement("div"));
    thinking.lastElementChild.replaceChildren();
  }
  if (frame.thinking) {
    thinking.hidden = false;
    thinking.lastElementChild.append(frame.thinking);
  }
  const tail = prose.lastElementChild;
  for (const [html, runsOn] of frame.pieces) {
    const piece = document.createElement("div");
    piece.classList.toggle("runs-on", runsOn);
    piece.innerHTML = html;
    tail.before(piece);
  }
  if (frame.tail || tail.firstChild) tail.innerHTML = frame.tail;
});

scroller.addEventListener("scroll", () => {
  const top = scroller.scrollTop;
  if (top === lastTop) return;
  if (top < lastTop || !following) followIfAtEnd();
  lastTop = top;
});

// This runs just after layout, so following the text never forces another.
const growth = new ResizeObserver(() => (following ? follow() : followIfAtEnd()));
growth.observe(scroller);
growth.observe(scroller.firstElementChild);

const edges = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach(({ target }) => loadMore(target)),
  { root: scroller, rootMargin: "600px 0px" },
);

async function loadMore(edge) {
  edges.unobserve(edge);
  try {
    await request({ do: edge.id });
    edges.observe(edge);
  } catch {
    // The button still works, and the next connection watches again.
  }
}

export function watchEdges() {
  edges.observe(byId("older"));
  edges.observe(byId("newer"));
}

markLandmarks();
const sought = passageOf(new URLSearchParams(location.search).get("at"));
if (sought) {
  // A reload, later on, should open at the end.
  history.replaceState(null, "", location.pathname);
  sought.classList.add("sought");
  sought.scrollIntoView({ block: sought.offsetHeight < scroller.clientHeight ? "center" : "start" });
  sought.focus({ preventScroll: true });
  followIfAtEnd();
} else if (state.order.length === 1 && !state.older) {
  // A greeting is read from its first line.
  followIfAtEnd();
} else {
  follow();
}
