// What each button with data-do does. Keys and gestures call the same actions.

import { draftLine, send } from "./reading-composer.js";
import { edit } from "./reading-editor.js";
import { newId, request, words } from "./reading-socket.js";
import { follow, idOf, passageOf, promptChanged, state } from "./reading-transcript.js";
import { toast } from "./site.js";

const menu = document.getElementById("message-menu");
const steerField = document.getElementById("steer-text");
let menuMessage = null;

const ask = (what) => (passage) => request({ do: what, message: idOf(passage) });
const select = (button) => request({ do: "select", message: Number(button.dataset.target) });

async function regenerate(passage, steer = "") {
  await request({ do: "regenerate", id: newId(), message: idOf(passage), text: steer });
  follow();
}

const actions = {
  edit,
  hide: (passage) => ask("hide")(passage).then(promptChanged),
  unhide: (passage) => ask("unhide")(passage).then(promptChanged),
  continue: (passage) => ask("continue")(passage).then(follow),
  regenerate: (passage) => regenerate(passage),
  select: (_passage, button) => select(button),
  stop: () => request({ do: "stop" }),
  older: () => request({ do: "older" }),
  newer: () => request({ do: "newer" }),
  draft: draftLine,
  goOn: () => send(""),

  async end() {
    if (state.last !== null) await request({ do: "end" });
    follow();
  },

  previous(passage) {
    const button = passage.querySelector('[data-do="previous"]:enabled');
    return button && select(button);
  },

  next(passage) {
    const button = passage.querySelector('[data-do="next"]:enabled');
    if (button) return select(button);
    if (passage.matches(".last.character:not([data-opening])")) return regenerate(passage);
  },

  steer() {
    document.getElementById("steer").showModal();
    steerField.select();
  },

  async branch(passage) {
    await ask("branch")(passage);
    follow();
    toast(words.branched);
  },

  async delete(passage) {
    await ask("delete")(passage);
    promptChanged();
    const undo = Object.assign(document.createElement("button"), { className: "link", textContent: words.undo });
    undo.addEventListener("click", () => perform("undo", passage));
    toast(words.deleted, undo);
    undo.focus();
  },

  async undo(passage) {
    await ask("undo")(passage);
    promptChanged();
    toast("");
    passageOf(idOf(passage))?.focus();
  },

  async copy(passage) {
    await navigator.clipboard.writeText(await ask("source")(passage));
    toast(words.copied);
  },

  menu(passage) {
    menuMessage = idOf(passage);
    for (const item of menu.querySelectorAll("[data-for]")) item.hidden = !passage.matches(item.dataset.for);
    for (const link of menu.querySelectorAll("a")) link.href = link.dataset.address.replace("/0/", `/${menuMessage}/`);
  },
};

export async function perform(name, passage, button) {
  try {
    await actions[name](passage, button);
  } catch (error) {
    toast(error.message);
  }
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-do]");
  if (!button) return;
  perform(button.dataset.do, menu.contains(button) ? passageOf(menuMessage) : button.closest(".passage"), button);
});

steerField.form.addEventListener("submit", () => {
  regenerate(passageOf(menuMessage), steerField.value).catch((error) => toast(error.message));
});

// Browsers keep the clipboard from pages served over plain HTTP.
menu.querySelector('[data-do="copy"]').hidden = !navigator.clipboard;
