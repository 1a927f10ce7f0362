// Keeps a page current: on any event it fetches the page again and merges what changed.

import { keepTime } from "./clock.js";
import { regions, rememberRegions, updateRegions } from "./regions.js";
import { approveInPlace, shownRequests, updateRows } from "./rows.js";
import { follow } from "./stream.js";

const MIN_PAUSE_MS = 300;
// A slow server is asked less often: a page rests this many times as long as its fetch took.
const REST_FACTOR = 4;
// Some changes, such as a broken policy file, come with no event.
const POLL_MS = 20_000;
const TIMEOUT_MS = 15_000;

const [notices, lost, refused, offer, disconnected] = ["notices", "lost", "refused", "offer", "disconnected"].map(
  (id) => document.getElementById(id),
);
const hasLiveContent = regions().some((region) => region.closest("main") && region.id !== "warnings");

let latest = null;
let currentAt = new Date();
let [wanted, running, signedOut] = [false, false, false];

function showConnection(connected) {
  document.body.classList.toggle("offline", !connected);
  lost.hidden = disconnected.hidden = connected;
  const since = `This page is as of ${currentAt.toISOString().slice(11, 19)} UTC.`;
  const text = signedOut
    ? `You are no longer signed in. ${since} Reload it to sign in.`
    : `The connection to joinwatch is lost. ${since} Trying again…`;
  if (!connected && lost.lastChild.textContent !== text) lost.lastChild.textContent = text;
}

function merge({ asked }) {
  if (!latest) return;
  const held = updateRegions(latest, { asked });
  const news = updateRows(latest) ?? held;
  offer.hidden = !news;
  if (news && offer.textContent !== `${news}: show`) offer.textContent = `${news}: show`;
}

async function fetchPage() {
  const response = await fetch(hasLiveContent ? location.href : notices.dataset.frame, {
    headers: { "X-Shown-Requests": shownRequests().join(" ") },
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  signedOut = response.type === "opaqueredirect" || [401, 403].includes(response.status);
  if (!response.ok) throw new Error(`status ${response.status}`);
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// However many events arrive meanwhile, one more fetch follows the one under way.
async function refresh() {
  wanted = true;
  if (running) return;
  running = true;
  while (wanted && !document.hidden) {
    wanted = false;
    const began = performance.now();
    const page = await fetchPage().catch(() => null);
    if (page) [latest, currentAt] = [page, new Date()];
    showConnection(Boolean(page) && isStreaming());
    merge({ asked: false });
    const rest = Math.min(REST_FACTOR * (performance.now() - began), 5000);
    await new Promise((resume) => setTimeout(resume, Math.max(MIN_PAUSE_MS, rest)));
  }
  running = false;
}

rememberRegions();
keepTime(notices.dataset.now);
const isStreaming = follow(notices.dataset.events, { onNews: refresh, onLost: () => showConnection(false) });
setInterval(refresh, POLL_MS);

approveInPlace({
  onAnswer(refusal) {
    refused.hidden = !refusal;
    refused.querySelector("span").textContent = refusal ? `Not approved. ${refusal}` : "";
    refresh();
  },
});
refused.querySelector("button").addEventListener("click", () => (refused.hidden = true));
offer.addEventListener("click", () => {
  merge({ asked: true });
  document.getElementById("main").focus({ preventScroll: true });
});
// What was held back for the pointer's sake follows once the pointer has left.
document.addEventListener("pointerout", ({ target, relatedTarget }) => {
  if (target.closest("[data-steady]") && !relatedTarget?.closest("[data-steady]")) {
    setTimeout(merge, MIN_PAUSE_MS, { asked: false });
  }
});
