// What every page shares: dialogs, menus, confirmations and a word when a request fails.

const toastBox = document.getElementById("toast");
let toastTimer;

/** Shows a passing remark, with an optional button after it. */
export function toast(words, ...controls) {
  toastBox.replaceChildren(...(words ? [words, ...controls] : []));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => toastBox.replaceChildren(), controls.length ? 15000 : 6000);
}

/** Opens a menu beside the button that asked for it, on the side with more room. */
function placeMenu(menu, button) {
  const box = button.getBoundingClientRect();
  const { clientWidth, clientHeight } = document.documentElement;
  const below = box.top < clientHeight / 2;
  const rightwards = box.left < clientWidth / 2;
  Object.assign(menu.style, {
    top: below ? `${box.bottom + 4}px` : "auto",
    bottom: below ? "auto" : `${clientHeight - box.top + 4}px`,
    left: rightwards ? `${Math.max(8, Math.min(box.left, clientWidth - 264))}px` : "auto",
    right: rightwards ? "auto" : `${Math.max(8, Math.min(clientWidth - box.right, clientWidth - 264))}px`,
    maxHeight: `${(below ? clientHeight - box.bottom : box.top) - 12}px`,
  });
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button, a");
  if (!button) return;
  if (button.popoverTargetElement?.matches(".menu")) placeMenu(button.popoverTargetElement, button);
  else button.closest(".menu:popover-open")?.hidePopover();
  if (button.dataset.opens) document.getElementById(button.dataset.opens).showModal();
  if ("closes" in button.dataset) button.closest("dialog").close();
});

document.addEventListener(
  "submit",
  (event) => {
    const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
    if (question && !confirm(question)) {
      event.preventDefault();
      event.stopPropagation();
    }
  },
  true,
);

document.addEventListener("htmx:response:error", ({ detail: { ctx } }) => {
  const { status, headers } = ctx.response;
  if (status === 400 || status === 422) return; // The response shows the form's own errors.
  toast(headers.get("content-type")?.startsWith("text/plain") ? ctx.text : toastBox.dataset.failed);
});

document.addEventListener("htmx:error", ({ detail }) => {
  if (detail.error instanceof TypeError) toast(toastBox.dataset.offline);
});

/** The server needs it for the dates on its pages, and to know when the reader's night is. */
function tellTimeZone() {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  document.cookie = `time_zone=${encodeURIComponent(zone)}; path=/; max-age=31536000; samesite=lax`;
}

// Looking it up takes milliseconds, which only a first visit must spend before the page is drawn.
if (document.cookie.includes("time_zone=")) setTimeout(tellTimeZone, 1000);
else tellTimeZone();
