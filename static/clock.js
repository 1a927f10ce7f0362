// Keeps relative times true, by the server's clock. It words them as model/text.py does.

const UNITS = [[86400, "day"], [3600, "hour"], [60, "minute"]];

function duration(seconds) {
  const [size, unit] = UNITS.find(([size]) => seconds >= 2 * size) ?? [1, "second"];
  const count = Math.max(0, Math.floor(seconds / size));
  return `${count.toLocaleString("en")} ${unit}${count === 1 ? "" : "s"}`;
}

function relative(seconds) {
  if (Math.abs(seconds) < 5) return "just now";
  return seconds > 0 ? `${duration(seconds)} ago` : `in ${duration(-seconds)}`;
}

export function keepTime(serverNow) {
  const skew = Date.parse(serverNow) - Date.now();
  setInterval(() => {
    for (const time of document.querySelectorAll("time[data-clock]")) {
      const seconds = (Date.now() + skew - Date.parse(time.dateTime)) / 1000;
      const text = time.dataset.clock === "age" ? duration(seconds) : relative(seconds);
      if (time.textContent !== text) time.textContent = text;
    }
  }, 5000);
}
