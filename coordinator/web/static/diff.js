// Moves around a diff: to a file, to a mark that is on this page, and to the next mark.
// Every link works without this.

function reveal(element, block = "center") {
  for (let at = element.closest("details"); at; at = at.parentElement.closest("details")) {
    at.open = true;
  }
  element.scrollIntoView({ block });
  (element.querySelector(":scope > summary") ?? element).focus({ preventScroll: true });
}

function target(hash) {
  return /^#(at-\w+|file-\d+|files)$/.test(hash) ? document.getElementById(hash.slice(1)) : null;
}

function show(element) {
  reveal(element, element.matches("details") ? "start" : "center");
}

let lastMark = null;

function nextMark() {
  const marks = [...document.querySelectorAll(".diff-mark:not(.busy)")];
  lastMark = marks[(marks.indexOf(lastMark) + 1) % marks.length];
  if (lastMark) show(lastMark);
}

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-next-mark]")) return nextMark();
  const link = event.target.closest("a[href]");
  const element = link && target(link.hash);
  if (!element || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  // Back then returns to the link.
  history.pushState(null, "", link.hash);
  if (element.matches(".diff-mark")) lastMark = element;
  show(element);
});

if (target(location.hash)) show(target(location.hash));
