// Without this script every panel is shown, and the links simply jump to them.
const aside = document.getElementById("evidence");
const closer = document.getElementById("close");
const links = [...document.querySelectorAll("[data-key]")];
let opener = null;

function show(keys) {
  for (const panel of aside.querySelectorAll("article")) panel.hidden = !keys.includes(panel.id.slice(2));
  for (const link of links) link.setAttribute("aria-current", link.dataset.key === keys.join(" "));
  for (const edge of document.querySelectorAll("[data-of]")) edge.classList.toggle("on", keys.includes(edge.dataset.of));
  const first = aside.querySelector("article:not([hidden])");
  document.body.classList.toggle("chosen", Boolean(first));
  closer.hidden = !first;
  document.getElementById("hint").hidden = Boolean(first);
  aside.scrollTop = 0;
  first?.focus({ preventScroll: true });
}

function close() {
  show([]);
  history.replaceState(null, "", location.pathname);
  opener?.focus({ preventScroll: true });
}

for (const link of links) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    opener = link;
    history.replaceState(null, "", link.getAttribute("href"));
    show(link.dataset.key.split(" "));
  });
}
closer.addEventListener("click", close);
addEventListener("keydown", (event) => event.key === "Escape" && close());
addEventListener("hashchange", () => location.hash.startsWith("#p-") && show([location.hash.slice(3)]));
document.body.classList.add("scripted");
show(location.hash.startsWith("#p-") ? [location.hash.slice(3)] : []);
