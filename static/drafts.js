// Carries what was typed across a sign-in or a refusal, in this tab alone.
// It only fills fields in: the person presses the button again.

import { refill, typedInto } from "./typed.js";

const KEY = "joinwatch-draft";
const KEPT_MS = 12 * 3600 * 1000;
const here = location.pathname + location.search;

function stored() {
  try {
    return JSON.parse(sessionStorage.getItem(KEY));
  } catch {
    return null;
  }
}

function store(draft) {
  try {
    if (draft) sessionStorage.setItem(KEY, JSON.stringify(draft));
    else sessionStorage.removeItem(KEY);
  } catch {
    // The browser forbids storage. The page that interrupts still shows the reason.
  }
}

function restore({ typed }) {
  const homeless = refill(document.querySelector("main"), typed);
  const note = document.getElementById("draft-note");
  const banner = note.content.firstElementChild;
  banner.lastElementChild.textContent = homeless.length
    ? `This page has changed, and has no field for what you typed: “${homeless.join("”, “")}”`
    : "What you typed is back in its field. Nothing is decided until you press the button.";
  note.replaceWith(banner);
}

function arrive() {
  const draft = stored();
  if (!draft) return;
  if (document.querySelector("[data-interruption]")) return store({ ...draft, interrupted: true });
  const wanted = draft.interrupted && Date.now() - draft.at < KEPT_MS;
  // The printed sign-in link leads to the overview, so the draft waits for its own page.
  if (wanted && draft.page !== here) return;
  store(null);
  if (wanted) restore(draft);
}

let signingOut = false;
document.addEventListener("submit", ({ target }) => {
  signingOut = target.getAttribute("action").endsWith("/logout");
});

addEventListener("pagehide", () => {
  if (signingOut) return store(null);
  const typed = [...document.querySelectorAll("main form[method=post]")].flatMap(typedInto);
  const interrupted = ["signed-out", "other-user"].includes(document.body.dataset.trouble);
  if (typed.length) store({ page: here, typed, at: Date.now(), interrupted });
});

arrive();
