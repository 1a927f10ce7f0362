// The backlog's rows stay where they are. Only the cell that holds the button ever changes.

const rowsIn = (page) => [...page.querySelectorAll("#backlog tr[data-uid]")];

export const shownRequests = () => rowsIn(document).map((row) => row.dataset.uid);

// What each retired row's cell held before.
const buttons = new WeakMap();

function retire(row, template) {
  const cell = row.querySelector(".action > div");
  if (!buttons.has(row)) buttons.set(row, [...cell.childNodes]);
  const hadFocus = cell.contains(document.activeElement);
  if (cell.innerHTML !== template.innerHTML) cell.innerHTML = template.innerHTML;
  if (hadFocus) cell.querySelector("a").focus({ preventScroll: true });
  row.dataset.retired = "";
  row.querySelector("td > time").removeAttribute("data-clock");
  const box = row.querySelector("[name=pick]");
  if (box) Object.assign(box, { checked: false, disabled: true });
}

// After an outage, the evidence is again what the row shows.
function reinstate(row) {
  row.querySelector(".action > div").replaceChildren(...buttons.get(row));
  buttons.delete(row);
  delete row.dataset.retired;
  row.querySelector("td > time").dataset.clock = "age";
  row.querySelector("[name=pick]")?.removeAttribute("disabled");
}

// Returns what to call the rows that wait to be shown, if there are any.
export function updateRows(page, { blind }) {
  const [backlog, fresh] = [document, page].map((each) => each.getElementById("backlog"));
  if (!backlog || !fresh) return null;
  const shown = new Map(rowsIn(document).map((row) => [row.dataset.uid, row]));
  for (const template of page.querySelectorAll("template[data-for]")) {
    const row = shown.get(template.dataset.for);
    if (row && template.dataset.digest !== row.dataset.digest) retire(row, template);
    else if (buttons.has(row)) reinstate(row);
  }
  const offered = rowsIn(page);
  // One empty state may follow another, as when the cluster goes stale.
  if (!shown.size && !offered.length && backlog.innerHTML !== fresh.innerHTML) {
    backlog.innerHTML = fresh.innerHTML;
  }
  const added = offered.filter((row) => !shown.has(row.dataset.uid)).length;
  const changed = offered.filter((row) => shown.get(row.dataset.uid)?.matches("[data-retired]")).length;
  if (added && !shown.size) backlog.querySelector(".empty h2").textContent = "Requests have arrived";
  return [added && `${added} new`, changed && !blind && `${changed} changed`].filter(Boolean).join(", ") || null;
}
