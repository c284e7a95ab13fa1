// The forms work without this. It stops a double click, and selects every box of a list.

document.documentElement.classList.add("with-scripts");

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-select-all]")) return;
  const boxes = [...target.form.querySelectorAll("[type=checkbox]")];
  const wanted = boxes.some((box) => !box.checked);
  for (const box of boxes) box.checked = wanted;
});

let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-decision]")) return;
  // A second request would be refused as stale, and its answer would hide that the first worked.
  if (event.timeStamp - sentAt < 5000) event.preventDefault();
  else sentAt = event.timeStamp;
});
