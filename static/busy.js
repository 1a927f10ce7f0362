// A form's buttons stay busy until its answer comes. Sending any other form meanwhile would
// discard that answer.

let sending = null;

export function setBusy(form, busy) {
  form.ariaBusy = busy ? "true" : null;
  for (const button of form.querySelectorAll("button")) button.ariaDisabled = busy ? "true" : null;
}

function release() {
  if (sending) setBusy(sending, false);
  sending = null;
}

export function keepFormsBusy() {
  // On the window and capturing, so that this runs before every other listener.
  addEventListener(
    "submit",
    (event) => {
      if (event.target.method !== "post" || !(sending || event.target.ariaBusy)) return;
      event.preventDefault();
      event.stopPropagation();
    },
    { capture: true },
  );
  // And this runs last, when it is known whether the browser will leave the page.
  addEventListener("submit", ({ target, defaultPrevented }) => {
    if (target.method === "post" && !defaultPrevented) setBusy((sending = target), true);
  });
  // Back can bring this very page back, and the browser's Stop can keep it here.
  addEventListener("pageshow", ({ persisted }) => persisted && release());
  addEventListener("keydown", ({ key }) => key === "Escape" && !window.navigation && release());
  window.navigation?.addEventListener("navigateerror", release);
}
