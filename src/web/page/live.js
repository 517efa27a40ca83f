// Keeps the page fresh: it is fetched again and patched in place, so that scrolling, focus and typing carry on.

const REFRESH_MS = 2000;
const TYPING_MS = 120;
const PATIENCE_MS = 15000;

const button = document.getElementById("live");
let paused = false;
let timer;
let request;

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeName !== fresh.nodeName || old.nodeType !== Node.ELEMENT_NODE) return old.replaceWith(fresh);
  for (const { name } of [...old.attributes]) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, place) => (olds[place] ? patch(olds[place], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
}

function show(html) {
  const fresh = new DOMParser().parseFromString(html, "text/html");
  const focused = document.activeElement;
  const [address, card] = [focused.href, focused.closest("section")];
  patch(document.querySelector("main"), fresh.querySelector("main"));
  document.title = fresh.title;
  // The focus follows a key that has moved in its list.
  if (address && focused.href !== address) {
    [...(card?.querySelectorAll("a") ?? [])].find((link) => link.href === address)?.focus({ preventScroll: true });
  }
}

function say(state) {
  button.textContent = button.dataset.state = state;
}

async function refresh() {
  const own = (request = new AbortController());
  let isOnline = true;
  try {
    // `fetch` refuses an address with a password in it, and the browser remembers that anyway.
    const address = location.origin + location.pathname + location.search;
    const response = await fetch(address, { signal: AbortSignal.any([own.signal, AbortSignal.timeout(PATIENCE_MS)]) });
    show(await response.text());
  } catch {
    isOnline = false;
  }
  if (own.signal.aborted) return;
  say(paused ? "Paused" : isOnline ? "Live" : "Offline");
  if (!paused) schedule(tick, REFRESH_MS);
}

function tick() {
  const isSelecting = !getSelection().isCollapsed;
  if (document.hidden || isSelecting) schedule(tick, REFRESH_MS);
  else refresh();
}

function schedule(step, delay) {
  request?.abort();
  clearTimeout(timer);
  timer = setTimeout(step, delay);
}

button.addEventListener("click", () => {
  paused = !paused;
  schedule(paused ? () => say("Paused") : refresh, 0);
});

document.addEventListener("input", ({ target }) => {
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(target.form))}`);
  schedule(refresh, TYPING_MS);
});

// `/` goes to the search, and the arrows go on from there through the keys.
document.addEventListener("keydown", (event) => {
  const stops = [...document.querySelectorAll("#search, .keys tbody a")];
  const place = stops.indexOf(document.activeElement);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const next = event.key === "/" && place !== 0 ? stops[0] : place >= 0 && stops[place + step];
  if (!next || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  next.focus();
});

button.hidden = false;
say("Live");
schedule(tick, REFRESH_MS);
