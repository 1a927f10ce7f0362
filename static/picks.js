// The backlog's ticks. Browsers restore them by position, which ticks other nodes once rows have
// changed. So the boxes turn that off, and the history entry keeps the ticked UIDs.

const boxes = () => [...document.querySelectorAll("[name=pick]:enabled")];
const ticked = () => boxes().filter((box) => box.checked);

function showAll() {
  const all = document.querySelector("[data-select-all]");
  if (!all) return;
  const count = ticked().length;
  all.checked = count > 0 && count === boxes().length;
  all.indeterminate = count > 0 && !all.checked;
}

export function keepPicks() {
  const backlog = document.getElementById("backlog");
  if (!backlog) return;
  const picked = new Set(history.state?.picked);
  for (const box of boxes()) box.checked ||= picked.has(box.value);
  showAll();
  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-select-all]")) for (const box of boxes()) box.checked = target.checked;
    else if (!target.matches("[name=pick]")) return;
    history.replaceState({ ...history.state, picked: ticked().map((box) => box.value) }, "");
    showAll();
  });
  // A live update can retire a ticked row, or bring new ones.
  new MutationObserver(showAll).observe(backlog.parentElement, { childList: true, subtree: true });
}
