// Says why a page cannot update, and keeps its forms usable after a new sign-in.

const [notices, lost, badge] = ["notices", "lost", "disconnected"].map((id) => document.getElementById(id));

const TROUBLES = {
  offline: { word: "Offline", text: "The connection to joinwatch is lost.", then: "Trying again…" },
  failing: { word: "Not updating", text: "joinwatch cannot bring this page up to date.", then: "Trying again…" },
  "signed-out": { word: "Signed out", text: "Your sign-in ended.", link: "Sign in again" },
  forbidden: { word: "No access", text: "You are signed in, but have lost the right to view this.", link: "See why" },
  "other-user": { word: "Other user", text: "This browser is now signed in as someone else.", link: "Reload" },
};

// `page` is the answer's document, if it is one of ours with a frame. `ours` needs no frame.
export function troubleOf(response, page, ours) {
  if (!response) return "offline";
  // A single sign-on proxy redirects to its own form, or sends that form with a 403.
  if (response.status === 401 || response.type === "opaqueredirect") return "signed-out";
  if (response.status === 403) return ours ? "forbidden" : "signed-out";
  if (!page) return [502, 504].includes(response.status) ? "offline" : "failing";
  if (page.getElementById("notices").dataset.account !== notices.dataset.account) return "other-user";
  return response.ok ? null : "failing";
}

export function showTrouble(trouble, currentAt) {
  lost.hidden = badge.hidden = !trouble;
  if (!trouble) return delete document.body.dataset.trouble;
  document.body.dataset.trouble = trouble;
  const { word, text, then = "", link = "" } = TROUBLES[trouble];
  const sentence = `${text} This page is as of ${currentAt.toISOString().slice(11, 19)} UTC. ${then}`.trim();
  if (lost.querySelector("span").textContent === sentence) return;
  lost.querySelector("span").textContent = sentence;
  badge.querySelector("span").textContent = word;
  Object.assign(lost.querySelector("a"), { textContent: link, hidden: !link });
}

// Each sign-in has its own token. Only our own origin can read the page that holds the new one.
export function renewCsrfToken(page) {
  const { csrf } = page.getElementById("notices").dataset;
  for (const field of document.querySelectorAll("input[name=csrf]")) field.value = csrf;
}
