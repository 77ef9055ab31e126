// Without this script every panel is shown, and the links simply jump to them.
const aside = document.getElementById("evidence");
const links = [...document.querySelectorAll("[data-key]")];
const narrow = matchMedia("(max-width: 56rem)"); // there the panel covers the page
let opener = null;

const isOpen = () => document.body.classList.contains("chosen");

function show(keys) {
  const wasOpen = isOpen();
  for (const panel of aside.querySelectorAll("article")) panel.hidden = !keys.includes(panel.id.slice(2));
  for (const link of links) link.setAttribute("aria-current", link.dataset.key === keys.join(" "));
  for (const edge of document.querySelectorAll("[data-of]")) edge.classList.toggle("on", keys.includes(edge.dataset.of));
  const first = aside.querySelector("article:not([hidden])");
  document.body.classList.toggle("chosen", Boolean(first));
  document.getElementById("bar").hidden = !first;
  document.getElementById("terms").open = !first;
  document.getElementById("panels").scrollTop = 0;
  cover();
  const returning = wasOpen && !document.activeElement.closest("nav");
  (first ?? (returning ? opener : null))?.focus({ preventScroll: true });
}

function cover() {
  for (const part of document.querySelectorAll("header, main")) part.inert = isOpen() && narrow.matches;
}

function follow() {
  show(history.state?.keys ?? (location.hash.startsWith("#p-") ? [location.hash.slice(3)] : []));
}

// An open panel is one entry in the history, so that Back closes it and stays on the page.
function open(link) {
  const keys = link.dataset.key.split(" ");
  opener = link;
  if (isOpen()) {
    history.replaceState({ ...history.state, keys }, "", link.getAttribute("href"));
  } else {
    history.scrollRestoration = "manual"; // closing leaves the page where the reader has scrolled it to
    history.pushState({ keys, pushed: true }, "", link.getAttribute("href"));
  }
  follow();
}

function close() {
  show([]); // at once, or a second press would go back twice
  if (history.state?.pushed) {
    history.back();
  } else {
    history.replaceState(null, "", location.pathname + location.search);
  }
}

function keepTabInside(event) {
  const stops = [...aside.querySelectorAll("button, a[href], summary")].filter((stop) => stop.checkVisibility());
  const [edge, next] = event.shiftKey ? [stops[0], stops.at(-1)] : [stops.at(-1), stops[0]];
  if (event.target === edge) {
    event.preventDefault();
    next.focus();
  }
}

for (const link of links) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    open(link);
  });
}
document.getElementById("close").addEventListener("click", close);
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && isOpen()) close();
  if (event.key === "Tab" && isOpen()) keepTabInside(event);
});
addEventListener("popstate", follow);
narrow.addEventListener("change", cover);
document.body.classList.add("scripted");
follow();
