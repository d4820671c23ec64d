// All that a view shows follows from the address, so that it can be shared.

import { el } from "./dom.js";

/**
 * @typedef {{view?: string, q?: string, index?: string, source?: string[], id?: string, at?: number}} Place
 */

/** @returns {Place} */
export function here() {
  const query = new URLSearchParams(location.search);
  return { view: "search", ...Object.fromEntries(query), source: query.getAll("source") };
}

/** @param {Place} place */
export function addressOf(place) {
  const pairs = Object.entries(place)
    .flatMap(([name, values]) => [values].flat().map((value) => [name, value]))
    .filter(([name, value]) => value && !(name === "view" && value === "search"));
  return location.pathname + (pairs.length ? `?${new URLSearchParams(pairs)}` : "");
}

/** @param {Place} place */
export function go(place) {
  const address = addressOf(place);
  history[address === location.pathname + location.search ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("moved"));
}

/** A link within the page. @param {Place} place @param {...import("./dom.js").Child} label */
export function link(place, ...label) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(place);
  };
  return el("a", { href: addressOf(place), onclick }, label);
}

/** The reader's place for a document. @param {Place} from @param {{id: string, source: string}} doc */
export function reading(from, doc, at = 0) {
  return { view: "read", index: from.index, source: [doc.source], id: doc.id, at, q: from.q };
}
