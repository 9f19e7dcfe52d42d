// Editing a message where it stands. An unfinished edit is kept like a draft.

import { box, fit, isTouch, recall, remember } from "./reading-composer.js";
import { newId, request } from "./reading-socket.js";
import { follow, followIfAtEnd, idOf, promptChanged } from "./reading-transcript.js";
import { toast } from "./site.js";

export async function edit(passage) {
  const message = idOf(passage);
  const key = `edit:${document.getElementById("chat").dataset.key}:${message}`;
  const source = await request({ do: "source", message });
  if (!passage.isConnected || passage.querySelector(".editor")) return;

  const form = document.getElementById("editor").content.firstElementChild.cloneNode(true);
  const field = form.querySelector("textarea");
  const id = newId();
  for (const button of form.querySelectorAll("[data-for]")) button.hidden = !passage.matches(button.dataset.for);
  const unfinished = recall(key);
  field.value = unfinished?.source === source ? unfinished.text : source;

  function close() {
    const holder = form.closest(".passage");
    remember(key, null);
    form.remove();
    (isTouch.matches ? holder : box)?.focus({ preventScroll: true });
  }

  field.addEventListener("input", () => {
    fit(field);
    remember(key, { source, text: field.value });
  });
  form.addEventListener("reset", close);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const command = { do: event.submitter?.value ?? "edit", id, message, text: field.value };
    function done() {
      close();
      // A branch ends at this message, and its reply is what the reader waits for.
      if (command.do === "edit_as_branch") follow();
      else promptChanged();
    }
    if (command.do === "edit" && command.text === source) close();
    else request(command).then(done, (error) => toast(error.message));
  });

  passage.querySelector("header").after(form);
  fit(field);
  field.focus();
  form.scrollIntoView({ block: "nearest" });
  followIfAtEnd();
}
