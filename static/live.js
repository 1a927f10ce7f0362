// Keeps a page current: on any event it fetches the page again and merges what changed.

import { approveInPlace } from "./approve.js";
import { keepTime } from "./clock.js";
import { renewCsrfToken, showTrouble, troubleOf } from "./connection.js";
import { rememberRegions, updateRegions } from "./regions.js";
import { shownRequests, updateRows } from "./rows.js";
import { follow } from "./stream.js";

const MIN_PAUSE_MS = 300;
// A slow server is asked less often: a page rests this many times as long as its fetch took.
const REST_FACTOR = 4;
// Some changes, such as a broken policy file, come with no event.
const POLL_MS = 20_000;
// The list of clusters has no stream: one for each would use up the browser's connections.
const POLL_WITHOUT_STREAM_MS = 5000;
// Time for a fetch to tell why the stream was lost.
const DOUBT_MS = 1000;
// A job's progress and the end of a doubt come with no event either.
const UNSETTLED_POLL_MS = 1000;
const TIMEOUT_MS = 15_000;

const [notices, offer] = ["notices", "offer"].map((id) => document.getElementById(id));
const hasLiveContent = Boolean(document.querySelector("#page[data-live], #page [data-live]"));
if (hasLiveContent) document.getElementById("page").dataset.live = "offer";

let latest = null;
let currentAt = new Date();
let trouble = null;
let [wanted, running] = [false, false];

const showConnection = () => showTrouble(trouble ?? (isStreaming() ? null : "offline"), currentAt);

function merge({ asked }) {
  if (!latest) return;
  const blind = "blind" in latest.getElementById("notices").dataset;
  const held = updateRegions(latest, { asked, blind });
  const news = updateRows(latest, { blind }) ?? held;
  offer.hidden = !news;
  if (news && offer.textContent !== `${news}: show`) offer.textContent = `${news}: show`;
}

async function fetchPage() {
  const response = await fetch(hasLiveContent ? location.href : notices.dataset.frame, {
    headers: { "X-Shown-Requests": shownRequests().join(" ") },
    redirect: "manual",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  // A proxy's own page is not parsed: its styles would break our content policy.
  const text = await response.text();
  const page = text.includes('<aside id="notices"') ? new DOMParser().parseFromString(text, "text/html") : null;
  return [response, page, text.includes('<div id="page"')];
}

// However many events arrive meanwhile, one more fetch follows the one under way.
async function refresh() {
  wanted = true;
  if (running) return;
  running = true;
  while (wanted && !document.hidden) {
    wanted = false;
    const began = performance.now();
    const [response, page, ours] = await fetchPage().catch(() => []);
    trouble = troubleOf(response, page, ours);
    if (!trouble) {
      [latest, currentAt] = [page, new Date()];
      renewCsrfToken(page);
    } else if (page && trouble === "failing") {
      // The warnings on an error page say what is wrong.
      page.getElementById("page").remove();
      latest = page;
    }
    showConnection();
    merge({ asked: false });
    const rest = Math.min(REST_FACTOR * (performance.now() - began), 5000);
    await new Promise((resume) => setTimeout(resume, Math.max(MIN_PAUSE_MS, rest)));
  }
  running = false;
}

function onLost() {
  refresh();
  setTimeout(() => document.hidden || showConnection(), DOUBT_MS);
}

rememberRegions();
keepTime(notices.dataset.now);
const { events } = notices.dataset;
const isStreaming = events ? follow(events, { onNews: refresh, onLost }) : () => true;
setInterval(refresh, events ? POLL_MS : POLL_WITHOUT_STREAM_MS);
if (!events) document.addEventListener("visibilitychange", refresh);
// Other clusters send this page no events.
document.querySelector(".menu:has(.freshness)")?.addEventListener("toggle", refresh);

setInterval(() => document.querySelector("[data-unsettled]") && refresh(), UNSETTLED_POLL_MS);
approveInPlace({ onAnswer: refresh });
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
