// Users' text only ever enters a page as text nodes and attribute values, so markup in it does nothing.

const isShown = (child) => child !== null && child !== undefined && child !== false && child !== "";

/** Makes an element. Attributes named `on...` are listeners. Children may be nested lists; empty ones are left out. */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made.addEventListener(name.slice(2), value);
    else if (isShown(value)) made.setAttribute(name, value === true ? "" : value);
  }
  return fill(made, children);
}

/** Replaces an element's children. */
export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(isShown));
  return parent;
}

export const byId = (id) => document.getElementById(id);

/** Reads the data that the page holds in a JSON script element. */
export const pageData = (id) => JSON.parse(byId(id).textContent);

export const number = (value) => value.toLocaleString("en-US");

export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

export function download(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Paper cannot be clicked, so folded parts that match `selector` are open while the page is printed. */
export function unfoldForPrint(selector) {
  let folded = [];
  addEventListener("beforeprint", () => {
    folded = [...document.querySelectorAll(selector)].filter((part) => !part.open);
    for (const part of folded) part.open = true;
  });
  addEventListener("afterprint", () => {
    for (const part of folded) part.open = false;
  });
}
