// The cluster's event stream. An event only says that it is time to look again.

const EVENTS = ["csr", "node", "cluster", "problems", "reset"];
// The server pings every five seconds, so this much silence is a dead connection.
const SILENCE_MS = 16_000;
const RETRY_MS = 2000;

export function follow(url, { onNews, onLost }) {
  let source, timer;

  function close() {
    clearTimeout(timer);
    source?.close();
  }

  function lose() {
    close();
    onLost();
    timer = setTimeout(open, RETRY_MS);
  }

  function heard() {
    clearTimeout(timer);
    timer = setTimeout(lose, SILENCE_MS);
  }

  function open() {
    close();
    // Browsers allow six connections to a host, which a few forgotten tabs would use up.
    if (document.hidden) return;
    source = new EventSource(url);
    heard();
    source.addEventListener("error", lose);
    for (const type of ["ping", ...EVENTS]) source.addEventListener(type, heard);
    for (const type of ["open", ...EVENTS]) source.addEventListener(type, onNews);
  }

  document.addEventListener("visibilitychange", open);
  addEventListener("pagehide", close);
  addEventListener("pageshow", (event) => event.persisted && open());
  open();
  return () => source?.readyState === EventSource.OPEN;
}
