// The forms work without this. It keeps unsent feedback across a reload, and stops a double click.

const feedback = () => document.getElementById("feedback");
const draft = `feedback ${location.pathname}`;

if (document.getElementById("decided")) sessionStorage.removeItem(draft);
if (feedback() && !feedback().value && sessionStorage.getItem(draft)) {
  feedback().value = sessionStorage.getItem(draft);
  feedback().closest("details").open = true;
}
document.addEventListener("input", ({ target }) => {
  if (target === feedback()) sessionStorage.setItem(draft, target.value);
});

let sentAt = -Infinity;
document.addEventListener("submit", (event) => {
  if (!event.target.matches("[data-decision]")) return;
  // A second request would be refused as stale, and its answer would hide that the first worked.
  if (event.timeStamp - sentAt < 5000) event.preventDefault();
  else sentAt = event.timeStamp;
});
