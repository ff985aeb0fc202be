// Every page works without this script. It keeps a page live by fetching it again, and replacing
// the parts marked data-live that have changed. So a lost connection needs no catching up.
"use strict";

const parts = (root) => [...root.querySelectorAll("[data-live]")];
const shown = new Map(parts(document).map((part) => [part.id, part.innerHTML]));
let tag = "", timer, latest = 0, heard = new Date();

function inUse(part) {
  const focused = document.activeElement, selection = getSelection();
  return (part.contains(focused) && focused.matches("input, select")) ||
    (!selection.isCollapsed && part.contains(selection.anchorNode)) ||
    part.matches(":active") || part.querySelector("[aria-busy]");
}

// replace keeps what the reader has opened, and where the keyboard is.
function replace(part, fresh) {
  const name = (element) => element.getAttribute("href") ?? element.textContent;
  const focused = part.contains(document.activeElement) && document.activeElement;
  const opened = [...part.querySelectorAll("details[open][id]")].map((details) => details.id);
  shown.set(part.id, fresh.innerHTML);
  part.replaceChildren(...fresh.childNodes);
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  if (focused) [...part.querySelectorAll(focused.tagName)].find((element) => name(element) === name(focused))?.focus({ preventScroll: true });
}

function show(page) {
  let whole = true;
  document.title = page.title;
  for (const fresh of parts(page)) {
    const part = document.getElementById(fresh.id);
    if (!part) continue;
    if (fresh.dataset.refresh) part.dataset.refresh = fresh.dataset.refresh;
    if (fresh.innerHTML === shown.get(fresh.id)) continue;
    if (inUse(part)) whole = false;
    else replace(part, fresh);
  }
  return whole;
}

function markStale(stale) {
  const ribbon = document.getElementById("offline");
  const text = `The server does not answer. This is how things stood at ${heard.toLocaleTimeString()}; trying again.`;
  if (stale && ribbon.textContent !== text) ribbon.textContent = text;
  ribbon.hidden = !stale;
  document.body.classList.toggle("stale", stale);
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  try {
    const reply = await fetch(location.href, { headers: { "If-None-Match": tag }, signal: AbortSignal.timeout(20000) });
    const text = await reply.text();
    if (turn !== latest) return;
    if (reply.redirected) return location.replace(reply.url);
    if (reply.status >= 500) throw new Error(reply.statusText);
    if (reply.status >= 400) return location.reload(); // The page itself says what to do.
    if (reply.ok) tag = show(new DOMParser().parseFromString(text, "text/html")) ? reply.headers.get("ETag") : "";
    heard = new Date();
    markStale(false);
  } catch {
    if (turn !== latest) return;
    markStale(true);
  }
  schedule();
}

function schedule() {
  const interval = Number(document.querySelector("[data-refresh]")?.dataset.refresh);
  if (interval && !document.hidden) timer = setTimeout(refresh, interval);
}

document.addEventListener("visibilitychange", () => {
  if (!document.hidden && document.querySelector("[data-refresh]")) refresh();
});

document.addEventListener("input", ({ target }) => {
  if (!target.form?.matches("[data-filter]")) return;
  history.replaceState(null, "", "?" + new URLSearchParams(new FormData(target.form)));
  clearTimeout(timer);
  timer = setTimeout(refresh, 150);
});

document.addEventListener("submit", (event) => {
  const form = event.target, button = event.submitter;
  if (form.matches("[data-filter], [aria-busy]")) return event.preventDefault();
  if (form.method !== "post") return;
  form.setAttribute("aria-busy", "true");
  if (button?.dataset.busy) button.textContent = button.dataset.busy;
});

document.addEventListener("click", (event) => {
  if (event.target.matches("[data-back]") && history.length > 1) {
    event.preventDefault();
    history.back();
  }
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.querySelector(".confirm[open]")?.removeAttribute("open");
});

// A page that comes back from the browser's memory may still look busy.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

schedule();
