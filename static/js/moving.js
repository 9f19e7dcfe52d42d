// Sends files as soon as they are chosen or dropped, and shows how far the upload is.
const form = document.querySelector("#import");
const zone = form.querySelector(".dropzone");
const input = form.elements.files;
const bar = form.querySelector("progress");
const alert = form.querySelector("[role=alert]");

function complain(words) {
  Object.assign(alert, { textContent: words, hidden: false });
  Object.assign(input, { value: "", disabled: false });
  bar.hidden = true;
}

function send() {
  const files = [...input.files];
  if (!files.length) return;
  const bytes = files.reduce((sum, file) => sum + file.size, 0);
  if (bytes > form.dataset.mostBytes || files.length > form.dataset.mostFiles) return complain(form.dataset.tooMuch);

  // Unlike fetch, this reports the progress of an upload.
  const request = new XMLHttpRequest();
  request.upload.onprogress = (event) => (bar.value = event.loaded / event.total);
  request.onerror = () => complain(form.dataset.failed);
  request.onload = () => {
    if (request.status === 200) location.assign(request.responseURL);
    else complain(request.status === 413 ? form.dataset.tooMuch : form.dataset.failed);
  };
  request.open("POST", form.action);
  request.send(new FormData(form));
  input.disabled = alert.hidden = true;
  bar.hidden = false;
}

input.addEventListener("change", send);
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("dragover", (event) => {
  event.preventDefault();
  zone.classList.add("over");
});
addEventListener("dragleave", () => zone.classList.remove("over"));
addEventListener("drop", (event) => {
  event.preventDefault();
  zone.classList.remove("over");
  if (input.disabled) return;
  if ([...event.dataTransfer.items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    return complain(form.dataset.folder);
  }
  input.files = event.dataTransfer.files;
  send();
});
