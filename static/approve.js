// A backlog row's Approve button, which answers where it stands.

import { setBusy } from "./busy.js";

const ASK_AGAIN_MS = 1000;
const NO_ANSWER = "No answer came from joinwatch, so it may have been approved. Its row will show that.";
const SIGNED_OUT = { detail: "Your sign-in ended, and nothing was decided." };
const HEADERS = { Accept: "application/json" };

const notice = document.getElementById("refused");
// What there is to say about each row. One row's success must not hide another's failure.
const said = new Map();

function say(row, heading, message) {
  const node = row.querySelector("th a").textContent;
  if (heading) said.set(row, `${heading} ${node}: ${message}`);
  else said.delete(row);
  notice.hidden = !said.size;
  notice.querySelector("span").textContent = [...said.values()].join(" ");
}

// Null unless joinwatch itself answered. A proxy's error page says nothing of the decision,
// but a proxy that asks for a sign-in has passed nothing on.
async function ask(url, options) {
  try {
    const response = await fetch(url, options);
    const answer = await response.json().catch(() => ({}));
    if ("done" in answer || (answer.detail && answer.status !== 500)) return answer;
    return [401, 403].includes(response.status) ? SIGNED_OUT : null;
  } catch {
    return null;
  }
}

async function settle(row, form, answer) {
  say(row, "Not known yet.", answer?.message ?? NO_ANSWER);
  // With no address to ask, clicking again is the way to find out, and does no harm.
  if (!answer) setBusy(form, false);
  while (row.isConnected) {
    await new Promise((resume) => setTimeout(resume, ASK_AGAIN_MS));
    if (!answer && (!form.isConnected || form.ariaBusy || !said.has(row))) break;
    const later = answer && (await ask(answer.address, { headers: { ...HEADERS, "X-Shown-Requests": "" } }));
    if (later?.in_doubt === false) return later;
  }
  return null;
}

export function approveInPlace({ onAnswer }) {
  notice.querySelector("button").addEventListener("click", () => {
    said.clear();
    notice.hidden = true;
  });
  document.addEventListener("submit", async (event) => {
    const form = event.target;
    const row = form.closest("#backlog tr[data-uid]");
    if (!row) return;
    event.preventDefault();
    setBusy(form, true);
    say(row, null);
    const body = new URLSearchParams(new FormData(form));
    let answer = await ask(form.action, { method: "POST", body, headers: HEADERS });
    if (!answer || answer.in_doubt) {
      onAnswer();
      answer = await settle(row, form, answer);
    }
    // Without an answer, the row itself or the page's banner now shows where the request stands.
    if (!answer && form.isConnected) return;
    const refused = answer && !answer.done;
    if (refused) setBusy(form, false);
    say(row, refused && "Not approved.", answer?.message ?? answer?.detail);
    onAnswer();
  });
}
