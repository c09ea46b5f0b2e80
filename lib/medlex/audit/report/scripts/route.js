// The address holds all that is shown: `#findings?q=beer&group=male&open=F0123456789ab`. So links and Back work.
import { element } from "medlex/dom";

export function currentRoute() {
  const [view, query = ""] = location.hash.slice(1).split("?");
  return { ...Object.fromEntries(new URLSearchParams(query)), view: view || "overview" };
}

export function address({ view, ...choices }) {
  const query = new URLSearchParams(Object.entries(choices).filter(([, value]) => value)).toString();
  return `#${view}${query && `?${query}`}`;
}

export const link = (route, ...children) => element("a", { href: address(route) }, ...children);

/** Changes the address and leaves the page as it is. With `replace`, Back skips the address that was there. */
export function record(route, replace = false) {
  if (address(route) === location.hash) return;
  // A notebook shows the page in a frame, where a bare fragment would be taken as part of the notebook's address.
  history[replace ? "replaceState" : "pushState"](null, "", location.href.split("#")[0] + address(route));
}

export function go(route, replace = false) {
  record(route, replace);
  dispatchEvent(new Event("route"));
}

export function onRoute(show) {
  addEventListener("route", () => show(currentRoute()));
  addEventListener("hashchange", () => show(currentRoute()));
  document.addEventListener("click", (event) => {
    const href = event.target.closest("a")?.getAttribute("href");
    if (!href?.startsWith("#") || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (location.hash === href) show(currentRoute());
    else location.hash = href;
  });
  show(currentRoute());
}
