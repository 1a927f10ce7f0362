// Small conveniences. Every page works without them.

import { keepFormsBusy } from "./busy.js";
import { keepPicks } from "./picks.js";

async function copy(button) {
  const text = button.closest(".command").querySelector("pre");
  const label = button.querySelector("span");
  try {
    await navigator.clipboard.writeText(text.textContent);
    label.textContent = "Copied";
  } catch {
    // Browsers offer no clipboard over plain HTTP.
    getSelection().selectAllChildren(text);
    label.textContent = "Selected";
  }
  setTimeout(() => (label.textContent = "Copy"), 1500);
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu === except;
}

async function nameActor(menu) {
  const response = await fetch(menu.dataset.actorFrom).catch(() => null);
  const name = response?.ok && (await response.text().catch(() => ""));
  if (!name) return;
  for (const place of menu.querySelectorAll("[data-actor]")) {
    place.textContent = place.dataset.actor + name;
  }
}

document.querySelectorAll("[data-actor-from]").forEach(nameActor);

document.addEventListener("click", ({ target }) => {
  const button = target.closest("[data-copy]");
  if (button) copy(button);
  closeMenus(target.closest(".menu"));
});

keepFormsBusy();
keepPicks();

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closeMenus(null);
  const search = document.querySelector(".top-search input");
  if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
    event.preventDefault();
    search.focus();
  }
});
