// Brings the parts of a page that have an id and `data-live` up to date from a fresh copy.
//
//   data-live           is replaced, but not while that could move something that is in use
//   data-live="always"  is replaced at once; it keeps its size
//   data-live="rows"    is replaced only when asked; see rows.js
//   data-live="offer"   is the whole page around those: a change waits until the reader asks
//   data-steady         holds buttons: nothing moves while the pointer is over it
//   data-digest         is evidence: when the digest changes, the reader must ask to see it

import { refill, typedInto } from "./typed.js";

const contents = new WeakMap();

// These look after themselves, or belong to one visit to the page.
const NOT_THE_PAGE = "[data-live][id], template, [role=alert], .field:has(textarea)";

function contentOf(region) {
  let { innerHTML } = region;
  if (region.id === "page") {
    const rest = region.cloneNode(true);
    for (const part of rest.querySelectorAll(NOT_THE_PAGE)) part.remove();
    innerHTML = rest.innerHTML.replace(/\s+/g, " ").trim();
  }
  // No news: relative times, the token of a new sign-in, and a fold that was opened.
  return innerHTML.replace(/(data-clock="\w+">)[^<]*|(name="csrf" value=")\w*| open=""/g, "$1$2");
}

const typedIn = (region) => [...region.querySelectorAll("textarea")].filter((area) => area.value);

export const regions = () => [...document.querySelectorAll("[data-live][id]")];

export function rememberRegions() {
  for (const region of regions()) contents.set(region, contentOf(region));
}

function inUse(region) {
  const selection = getSelection();
  return (
    document.querySelector("[data-steady]:hover") ||
    // A finger gives no warning of where it is about to land.
    (region.matches("[data-steady]") && matchMedia("(hover: none)").matches) ||
    region.querySelector(":focus-visible, figure:hover, [aria-busy]") ||
    (!selection.isCollapsed && selection.containsNode(region, true))
  );
}

function carryOver(old, next) {
  const twin = (element) => element.id && next.querySelector(`#${CSS.escape(element.id)}`);
  for (const details of old.querySelectorAll("details[open]")) {
    if (twin(details)) twin(details).open = true;
  }
  const picked = new Set([...old.querySelectorAll("[name=pick]:checked")].map((box) => box.value));
  for (const box of next.querySelectorAll("[name=pick]")) box.checked = picked.has(box.value);
  for (const area of typedIn(old)) {
    if (!twin(area)) next.append(area.closest(".field").cloneNode(true));
    twin(area).value = area.value;
    twin(area).closest("details")?.setAttribute("open", "");
  }
  refill(next, typedInto(old));
}

function replace(old, fresh) {
  const next = document.importNode(fresh, true);
  for (const region of [next, ...next.querySelectorAll("[data-live][id]")]) contents.set(region, contentOf(region));
  next.dataset.live ??= old.dataset.live;
  carryOver(old, next);
  old.replaceWith(next);
}

// Returns what to call the change that was held back, if the reader should know of it.
export function updateRegions(page, { asked, blind }) {
  let held = null;
  for (const region of regions()) {
    const fresh = page.getElementById(region.id);
    const mode = region.dataset.live;
    if (!fresh || !region.isConnected || (mode === "rows" && !asked)) continue;
    const { digest } = region.dataset;
    const newEvidence = digest && fresh.dataset.digest && digest !== fresh.dataset.digest;
    if (mode !== "rows" && !newEvidence && contents.get(region) === contentOf(fresh)) continue;
    if (asked || mode === "always") replace(region, fresh);
    else if (newEvidence) held = blind ? "The evidence cannot be read now" : "The evidence has changed";
    else if (mode === "offer") held ??= "There is news";
    else if (!inUse(region) && !typedIn(region).length) replace(region, fresh);
    else if (region.matches("[data-steady], #warnings")) held ??= "There is news";
  }
  return held;
}
