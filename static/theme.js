// Runs before the first paint, so that a chosen theme never flashes the other one.
(() => {
  const root = document.documentElement;
  root.classList.add("js");
  const systemTheme = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  const withStorage = (use) => {
    try {
      return use(localStorage);
    } catch {
      return null; // The browser forbids storage; the choice then lasts for this page.
    }
  };
  root.dataset.theme = withStorage((store) => store.getItem("joinwatch-theme")) ?? "system";

  document.addEventListener("click", (event) => {
    if (!event.target.closest("[data-switch-theme]")) return;
    const shown = root.dataset.theme === "system" ? systemTheme() : root.dataset.theme;
    const wanted = shown === "dark" ? "light" : "dark";
    root.dataset.theme = wanted === systemTheme() ? "system" : wanted;
    withStorage((store) => store.setItem("joinwatch-theme", root.dataset.theme));
  });
})();
