// Keeps a page current by fetching it again and changing only the nodes that differ, so that
// focus, selection, scroll positions and open panels survive.
//
// A page with a pin shows a commit or offers a decision. Once the server's pin differs, the page
// keeps what it shows, turns its buttons off and says so. Only a reload shows the new state.

const INTERVAL = 2000;
const TIMEOUT = 20000;
const main = document.getElementById("main");
const CLOCK = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" };
const thisYear = new Intl.DateTimeFormat(undefined, CLOCK);
const otherYear = new Intl.DateTimeFormat(undefined, { ...CLOCK, year: "numeric" });

function localise(root) {
  for (const time of root.querySelectorAll("time")) {
    const date = new Date(time.dateTime);
    time.textContent = (date.getFullYear() === new Date().getFullYear() ? thisYear : otherYear).format(date);
  }
}

const atEnd = (log) => log.scrollHeight - log.scrollTop - log.clientHeight < 8;
// A log shows only its end, so new text would push the old away under a person who has scrolled
// up. It is held back here until they return to the end.
const heldBack = new WeakMap();

function updateLog(log, text) {
  if (!atEnd(log)) return heldBack.set(log, text);
  heldBack.delete(log);
  const before = log.textContent;
  if (text.startsWith(before)) log.firstChild.appendData(text.slice(before.length));
  else log.textContent = text;
  log.scrollTop = log.scrollHeight;
}

function morph(node, wanted) {
  // A refused form comes back with its text in the markup, which an update does not have.
  if (node.nodeName === "TEXTAREA" || node.isEqualNode(wanted)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (wanted.data.startsWith(node.data)) node.appendData(wanted.data.slice(node.length));
    else node.data = wanted.data;
    return;
  }
  if (node.matches(".tail") && wanted.matches(".tail")) return updateLog(node, wanted.textContent);
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    // The person's own choices, which a refused form has in its markup.
    const chosen = ["open", "checked"].includes(name) || (name === "value" && node.type === "number");
    if (chosen || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  morphChildren(node, wanted);
}

// Children pair up by id, or else by their order among those with the same tag.
function keyed(parent) {
  const seen = new Map();
  return new Map([...parent.childNodes].map((child) => {
    if (child.id) return [child.id, child];
    seen.set(child.nodeName, (seen.get(child.nodeName) ?? 0) + 1);
    return [`${child.nodeName} ${seen.get(child.nodeName)}`, child];
  }));
}

function morphChildren(parent, wanted) {
  const present = keyed(parent);
  const incoming = keyed(wanted);
  for (const [key, child] of present) if (!incoming.has(key)) child.remove();
  let cursor = parent.firstChild;
  for (const [key, child] of incoming) {
    const kept = present.get(key);
    if (kept) morph(kept, child);
    // Text makes way, since an element that is moved loses its focus and scroll position.
    while (kept instanceof Element && cursor instanceof Text) cursor = cursor.nextSibling;
    if (kept && kept === cursor) cursor = cursor.nextSibling;
    else parent.insertBefore(kept ?? child, cursor);
  }
}

function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

function freeze(state) {
  setText(document.getElementById("current-state"), state);
  document.getElementById("moved").hidden = false;
  for (const button of main.querySelectorAll("[data-decision] button")) button.disabled = true;
}

let frozen = false;

function apply(page) {
  const { pin, state } = page.getElementById("main").dataset;
  const pinned = Boolean(main.dataset.pin);
  frozen ||= pinned && pin !== main.dataset.pin;
  if (frozen) freeze(state);
  else if (pin) main.dataset.pin = pin;

  const focused = document.activeElement;
  const row = focused?.closest(".row")?.id;
  localise(page);
  document.title = page.title;
  for (const region of main.querySelectorAll("[data-region]")) {
    const rule = region.dataset.region;
    if (rule === "always" || !(frozen || (pinned && rule === "once"))) {
      morph(region, page.getElementById(region.id));
    }
  }
  if (row && document.activeElement !== focused) {
    document.getElementById(row)?.querySelector("a").focus({ preventScroll: true });
  }
  main.dispatchEvent(new Event("updated"));
}

function report(text) {
  const connection = document.getElementById("connection");
  setText(connection, text);
  connection.classList.toggle("live", text === "Live");
}

let tag = null;

async function refresh() {
  const headers = {};
  if (tag) headers["If-None-Match"] = tag;
  if (main.dataset.pin) headers["Ailang-Pinned"] = "1";
  const reply = await fetch(main.dataset.live, { headers, signal: AbortSignal.timeout(TIMEOUT) });
  if (reply.status === 401) return "Signed out. Reload to sign in.";
  if (reply.ok) {
    apply(new DOMParser().parseFromString(await reply.text(), "text/html"));
    tag = reply.headers.get("ETag");
  } else if (reply.status !== 304) {
    throw new Error(`The daemon answered ${reply.status}.`);
  }
  return "Live";
}

// Short requests, since a stream in each of six tabs would use up the browser's connections.
async function follow() {
  let wake;
  document.addEventListener("visibilitychange", () => wake?.());
  for (;;) {
    if (!document.hidden) report(await refresh().catch(() => "Not live. Trying again…"));
    await new Promise((resolve) => setTimeout((wake = resolve), INTERVAL));
  }
}

function showEnd(root) {
  for (const log of root.querySelectorAll(":scope > .tail")) log.scrollTop = log.scrollHeight;
}

localise(document);
document.addEventListener("toggle", ({ target }) => showEnd(target), true);
document.addEventListener("scroll", ({ target }) => {
  if (heldBack.has(target)) updateLog(target, heldBack.get(target));
}, true);
main.querySelectorAll("details[open]").forEach(showEnd);
if (main.dataset.live) follow();
