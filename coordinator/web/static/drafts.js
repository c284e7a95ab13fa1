// Keeps what a person types in their browser until it is sent, they discard it, or they sign out.
//
// A draft belongs to one person, one page and one field. Where its field is gone, as after someone
// else's decision, the page shows it for copying.

const PERSON = "draft owner";
const SENDING = "drafts being sent";
const main = document.getElementById("main");
const person = document.body.dataset.person;
const page = location.pathname;

const keyOf = (field) => `draft ${field.form?.dataset.draftPage ?? page} ${field.name}`;
const stored = (prefix) => Object.keys(localStorage).filter((key) => key.startsWith(prefix));
const read = (key) => JSON.parse(localStorage.getItem(key));
const fields = () => [...main.querySelectorAll("textarea[data-label]")];

function forgetAll() {
  // First, so that other tabs know why their drafts go.
  localStorage.removeItem(PERSON);
  for (const key of stored("draft ")) localStorage.removeItem(key);
  sessionStorage.removeItem(SENDING);
}

function save(field) {
  const untouched = field.value === field.defaultValue && !document.getElementById("refusal");
  if (untouched || !field.value.trim()) localStorage.removeItem(keyOf(field));
  else localStorage.setItem(keyOf(field), JSON.stringify([field.dataset.label, field.value]));
}

const known = new WeakSet();

function restore() {
  for (const field of fields().filter((each) => !known.has(each))) {
    known.add(field);
    const [, text] = read(keyOf(field)) ?? [];
    // A refused form has come back with its own text, which another tab's draft must not replace.
    const refilled = field.value && document.getElementById("refusal");
    if (text === undefined || text === field.value || refilled) continue;
    field.value = text;
    for (let at = field.closest("details"); at; at = at.parentElement.closest("details")) {
      at.open = true;
    }
  }
  showOrphans();
}

function orphans() {
  const shown = [...main.querySelectorAll("[data-unsent]")].map((each) => each.dataset.unsent);
  const placed = new Set([...fields().map(keyOf), ...shown.map((name) => `draft ${page} ${name}`)]);
  return stored(`draft ${page} `).filter((key) => !placed.has(key)).sort();
}

function showOrphans() {
  const notice = document.getElementById("drafts");
  const keys = orphans();
  if (notice.dataset.keys === keys.join()) return;
  notice.dataset.keys = keys.join();
  notice.hidden = !keys.length;
  notice.firstElementChild.replaceChildren(...keys.map((key) => {
    const [name, text] = read(key);
    const label = Object.assign(document.createElement("label"), { className: "field" });
    const area = Object.assign(document.createElement("textarea"), { readOnly: true, value: text });
    label.append(`${name}, which was not sent`, area);
    return label;
  }));
}

// Only what went with the form is dropped, and only once the daemon has acted on it.
function dropSent() {
  const sending = JSON.parse(sessionStorage.getItem(SENDING)) ?? {};
  sessionStorage.removeItem(SENDING);
  // Back and a reload can open the address of an earlier decision, but not by a redirect.
  const redirected = performance.getEntriesByType("navigation")[0]?.redirectCount;
  if (!("sent" in main.dataset && redirected)) return;
  for (const [key, draft] of Object.entries(sending)) {
    if (localStorage.getItem(key) === draft) localStorage.removeItem(key);
  }
}

function keepDrafts() {
  if (localStorage.getItem(PERSON) !== person) forgetAll();
  localStorage.setItem(PERSON, person);
  dropSent();
  restore();
  main.addEventListener("updated", restore);
  main.addEventListener("input", ({ target }) => fields().includes(target) && save(target));
  main.addEventListener("submit", ({ target }) => {
    const keys = fields().filter((field) => field.form === target).map(keyOf);
    // `line_comments.js` keeps a sprint's comments as one draft.
    const sprint = document.getElementById("line-comments")?.dataset.sprint;
    if (sprint && target.matches("#send-back")) keys.push(`draft comments ${sprint}`);
    const drafts = Object.fromEntries(keys.map((key) => [key, localStorage.getItem(key)]));
    sessionStorage.setItem(SENDING, JSON.stringify(drafts));
  });
  document.querySelector("#drafts > button").addEventListener("click", () => {
    for (const key of orphans()) localStorage.removeItem(key);
    showOrphans();
  });
  // When the person signs out in another tab, or someone else signs in, this tab's text goes too.
  addEventListener("storage", () => {
    if (localStorage.getItem(PERSON) !== person) location.replace("/");
  });
}

if ("signedOut" in main.dataset) forgetAll();
else if (person) keepDrafts();
