// Unfold follows the site's theme, and gets the roles and labels that its markup lacks.
{
  const { theme, actionLabel, scrollerLabel } = document.currentScript.dataset;
  // Its light theme always: the colours that lorebook.css gives it turn dark by themselves.
  localStorage.setItem("adminTheme", JSON.stringify("light"));
  document.documentElement.dataset.theme = theme;

  addEventListener("DOMContentLoaded", () => {
    document.querySelector("#content")?.setAttribute("role", "main");
    document.querySelector("select[name=action]")?.setAttribute("aria-label", actionLabel);
    for (const opener of document.querySelectorAll("a:not([href])[x-on\\:click]")) {
      Object.assign(opener, { role: "button", tabIndex: 0 });
      opener.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && opener.click());
    }
  });
  // Its scrollbars are made late, and named in English.
  addEventListener("load", () => {
    for (const scroller of document.querySelectorAll(".simplebar-content-wrapper")) scroller.ariaLabel = scrollerLabel;
  });
}
