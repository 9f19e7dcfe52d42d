// Importing by button and by drop, and the small helps of the editors.
import { toast } from "./site.js";

function sendFiles(form) {
  const count = form.elements.files.files.length;
  if (!count) return;
  // The import page works in the background and shows its progress.
  if (count > 1 && form.dataset.bulk) form.action = form.dataset.bulk;
  toast(form.dataset.busy);
  form.requestSubmit();
}

function showChosenPicture(input) {
  const picture = Object.assign(new Image(), { className: "portrait", alt: "", src: URL.createObjectURL(input.files[0]) });
  document.getElementById(input.dataset.preview).replaceChildren(picture);
}

document.addEventListener("change", ({ target }) => {
  if (target.form?.matches("[data-import]")) sendFiles(target.form);
  if (target.dataset.preview && target.files.length) showChosenPicture(target);
});

const veil = document.querySelector(".drop-veil");
if (veil) {
  const form = veil.closest("form");
  document.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    veil.hidden = false;
  });
  veil.addEventListener("dragleave", () => (veil.hidden = true));
  // Dragging a portrait would otherwise offer it back to the page as a file.
  document.addEventListener("dragstart", (event) => event.target.matches?.("img") && event.preventDefault());
  document.addEventListener("drop", (event) => {
    veil.hidden = true;
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    form.elements.files.files = event.dataTransfer.files;
    sendFiles(form);
  });
}

document.addEventListener("click", ({ target }) => {
  const list = document.getElementById(target.closest("[data-adds]")?.dataset.adds);
  if (!list) return;
  const box = list.appendChild(list.lastElementChild.cloneNode());
  box.value = "";
  box.focus();
});

// Long texts are written here, so leaving with unsaved ones asks first.
const unsaved = new Set();
document.addEventListener("input", ({ target }) => target.form?.matches("[data-guarded]") && unsaved.add(target.form));
document.addEventListener("submit", ({ target }) => unsaved.delete(target));
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

function revealAnchor() {
  const fold = document.getElementById(location.hash.slice(1))?.closest("details");
  if (!fold) return;
  fold.open = true;
  fold.scrollIntoView();
}
addEventListener("hashchange", revealAnchor);
revealAnchor();
