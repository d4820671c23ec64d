// Builds elements. A string is always text here: the page's policy forbids turning one into markup.

/** @typedef {Node | string | false | null | undefined | Child[]} Child */

/**
 * @param {string} name a tag, with any classes after dots
 * @param {object} properties `aria-*` and `role` become attributes
 * @param {...Child} children
 */
export function el(name, properties = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key === "role" || key.startsWith("aria-")) element.setAttribute(key, value);
    else element[key] = value;
  }
  return fill(element, children);
}

/** @param {Element} element @param {...Child} children */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

/**
 * A link to an address that a document gave, or null if that is no web or mail address.
 * @param {?string} href
 * @param {Child} label
 * @param {?string} [base] the document's own address
 */
export function outwardLink(href, label, base) {
  const url = href && (URL.parse(href) ?? URL.parse(href, base ?? undefined));
  if (!["http:", "https:", "mailto:"].includes(url?.protocol)) return null;
  return el("a", { href: url.href, target: "_blank", rel: "noopener noreferrer" }, label);
}

/** @param {number} number @param {string} one @param {string} [several] */
export function count(number, one, several = `${one}s`) {
  return `${number.toLocaleString("en")} ${number === 1 ? one : several}`;
}

/** "5 minutes ago", with the exact time as its tooltip. @param {string} time */
export function ago(time) {
  const minutes = (Date.now() - new Date(time)) / 60000;
  const [unit, size] = [["day", 1440], ["hour", 60], ["minute", 1]].find(([, size]) => minutes >= size) ?? [];
  const text = unit ? `${count(Math.floor(minutes / size), unit)} ago` : "just now";
  return el("time", { dateTime: time, title: new Date(time).toLocaleString() }, text);
}
