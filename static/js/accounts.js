import { toast } from "./site.js";

for (const button of document.querySelectorAll(".copy-link button")) {
  button.addEventListener("click", () => {
    button.previousElementSibling.select();
    // navigator.clipboard exists only under HTTPS, and a household's site often has none.
    if (document.execCommand("copy")) toast(button.dataset.copied);
  });
}

// Checking a password takes a moment, and a second click would find the invitation already used.
const door = document.querySelector(".door form");
door?.addEventListener("submit", ({ submitter }) => submitter?.setAttribute("disabled", ""));
addEventListener("pageshow", () => door?.querySelector("button").removeAttribute("disabled"));
