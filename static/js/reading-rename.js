// One dialog renames any chat on the page.

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-renames]");
  if (!button) return;
  const field = document.getElementById("new-title");
  field.form.action = button.dataset.renames;
  field.value = button.dataset.title;
  field.select();
});
