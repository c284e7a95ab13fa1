// Comments on the lines of a diff. Each has one editor: under its line if this page shows that,
// or else in a list above the diff. Its fields belong to the form `send-back`. They are kept as a
// draft, which `drafts.js` drops when a decision has taken them or the reviewer signs out.

const FORM = "send-back";
// Each has six fields, and the daemon reads 2,000 of a form.
const MOST = 150;
const LINES = "tr:is(.added, .removed, .same)";

const holder = () => document.getElementById("line-comments");
const storageKey = () => `draft comments ${holder().dataset.sprint}`;
const placeKey = ({ file, line, removed, commit }) => JSON.stringify([file, line, removed, commit]);
const placeName = ({ line, removed }) => `${removed ? "removed " : ""}line ${line}`;

// By `placeKey`, each comment with its editor.
const editors = new Map();
let fieldNumber = 100;

function create(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Keeping comments

function written() {
  return [...editors.values()].map(({ comment }) => comment).filter(({ text }) => text.trim());
}

function save() {
  const comments = written();
  try {
    if (comments.length) localStorage.setItem(storageKey(), JSON.stringify(comments));
    else localStorage.removeItem(storageKey());
  } catch {
    // Without storage, they last as long as the page.
  }
  for (const count of document.querySelectorAll("[data-comment-count]")) {
    const noun = comments.length === 1 ? "comment" : "comments";
    count.textContent = comments.length ? ` · ${comments.length} ${noun}` : "";
  }
  const others = document.getElementById("other-comments");
  others.hidden = !others.querySelector("textarea");
}

function load() {
  const refused = JSON.parse(holder().dataset.refused);
  try {
    return JSON.parse(localStorage.getItem(storageKey())) ?? refused;
  } catch {
    return refused;
  }
}

// Rows

// A long line continues in rows that have no number.
const hasNumber = (row) => Boolean(row.cells[0].textContent || row.cells[1].textContent);
const linesOf = (table) => [...table.querySelectorAll(LINES)].filter(hasNumber);

function placeOf(row) {
  const removed = row.matches(".removed");
  return {
    file: decodeURIComponent(row.closest("[data-path]").dataset.path),
    line: row.cells[removed ? 0 : 1].textContent,
    // Two diffs of one commit can have different old sides.
    removed: removed ? row.closest(".diff").dataset.oldSide : "",
    commit: row.closest(".diff").dataset.commit,
    code: row.cells[3].textContent.trim().slice(0, 200),
  };
}

function rowOf(comment) {
  const file = [...document.querySelectorAll("[data-path]")]
    .find(({ dataset }) => decodeURIComponent(dataset.path) === comment.file);
  return file && linesOf(file).find((row) => placeKey(placeOf(row)) === placeKey(comment));
}

function lastRowOf(row) {
  const next = row.nextElementSibling;
  const belongs = next?.matches(".notes:not(.above)") || (next?.matches(LINES) && !hasNumber(next));
  return belongs ? lastRowOf(next) : row;
}

// Editors

function addEditor(comment, row) {
  const name = `comment-${fieldNumber++}-`;
  const text = create("textarea", { name: `${name}text`, id: `${name}text`, rows: 2, value: comment.text });
  const place = ["file", "line", "removed", "commit", "code"].map((field) =>
    create("input", { type: "hidden", name: name + field, value: comment[field] }));
  for (const field of [text, ...place]) field.setAttribute("form", FORM);
  const title = `Your comment on ${placeName(comment)}${row ? "" : ` of ${comment.file}`}`;
  const remove = create("button", { type: "button", className: "quiet" }, "Delete");
  const box = create(
    "div", { className: "line-comment" },
    create("label", { htmlFor: text.id }, title),
    ...(row ? [] : [create("code", {}, comment.code)]),
    text, ...place,
    create("span", { className: "muted" }, "It goes to the executor when you send the work back."),
    remove,
  );
  const element = row ? create("tr", { className: "notes" }, create("td", { colSpan: 4 }, box)) : box;
  if (row) {
    lastRowOf(row).after(element);
    row.closest("details").open = true;
  } else {
    document.getElementById("other-comments").append(element);
  }

  const editor = { comment, element, text };
  const leave = () => (row ? moveButton(row) : document.getElementById("main")).focus({ preventScroll: true });
  text.addEventListener("input", () => {
    comment.text = text.value;
    save();
  });
  text.addEventListener("keydown", ({ key, isComposing }) => {
    if (key !== "Escape" || isComposing) return;
    leave();
    if (!comment.text.trim()) discard(editor);
  });
  remove.addEventListener("click", () => {
    leave();
    discard(editor);
  });
  editors.set(placeKey(comment), editor);
  return editor;
}

function discard({ comment, element }) {
  element.remove();
  editors.delete(placeKey(comment));
  save();
}

function commentOn(row) {
  while (!hasNumber(row)) row = row.previousElementSibling;
  const place = placeOf(row);
  for (const editor of editors.values()) if (!editor.comment.text.trim()) discard(editor);
  if (!editors.has(placeKey(place)) && editors.size >= MOST) {
    return alert(`One round takes ${MOST} comments. Put the rest into your feedback.`);
  }
  moveButton(row);
  (editors.get(placeKey(place)) ?? addEditor({ ...place, text: "" }, row)).text.focus();
}

// Each file has one button, so that Tab passes a file in one step. The arrow keys move it.
function moveButton(row) {
  const button = row.closest("table").querySelector(".add-comment")
    ?? create("button", { type: "button", className: "add-comment", title: "The arrow keys choose the line" });
  const place = placeOf(row);
  button.ariaLabel = `Comment on ${placeName(place)}: ${place.code}`;
  row.cells[2].append(button);
  return button;
}

function start() {
  if (!holder()) return;
  for (const table of document.querySelectorAll("[data-commentable] table")) {
    const rows = linesOf(table);
    if (rows.length) moveButton(rows.find((row) => !row.matches(".same")) ?? rows[0]);
  }
  for (const { element } of editors.values()) element.remove();
  editors.clear();
  for (const comment of load()) addEditor(comment, rowOf(comment));
  save();
}

document.addEventListener("click", ({ target, pointerType }) => {
  const row = target.closest(`[data-commentable] ${LINES}`);
  // A mouse selects code, so it comments in the margin. A finger needs the whole row.
  const inCode = row?.cells[3].contains(target);
  if (row && (!inCode || (pointerType === "touch" && getSelection().isCollapsed))) commentOn(row);
});

document.addEventListener("keydown", (event) => {
  if (!event.target.matches(".add-comment")) return;
  const rows = linesOf(event.target.closest("table"));
  const at = rows.indexOf(event.target.closest("tr"));
  const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -20, PageDown: 20, Home: -Infinity, End: Infinity };
  if (!(event.key in steps)) return;
  event.preventDefault();
  moveButton(rows[Math.max(0, Math.min(rows.length - 1, at + steps[event.key]))]).focus();
});

start();
// Back can restore a page that has not seen the comments written since.
addEventListener("pageshow", ({ persisted }) => persisted && start());
// Another tab has written one. Saving here would otherwise overwrite that.
addEventListener("storage", ({ key }) => {
  const signedIn = localStorage.getItem("draft owner") === document.body.dataset.person;
  if (signedIn && holder() && key === storageKey()) start();
});
// A page that was opened before the work gets its diff by a live update.
const section = document.getElementById("diff");
if (section) new MutationObserver(start).observe(section, { childList: true });
