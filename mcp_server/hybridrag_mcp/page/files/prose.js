// Documents' text. The server parses the Markdown, and this builds the elements.

import { link, reading } from "./address.js";
import { el, outwardLink } from "./dom.js";
import { call } from "./tools.js";

/**
 * @param {{markdown: string, quote?: string, url?: ?string}[]} texts `url` is the base of a text's links
 * @param {{query?: string, signal: AbortSignal}} options
 * @returns {Promise<Element[]>}
 */
export async function prose(texts, { query, signal }) {
  const { trees } = await call("render_markdown", { texts, query }, { signal });
  return trees.map((tree, at) => el("div.prose", { dir: "auto" }, built(tree.children, texts[at].url)));
}

function built(nodes, base) {
  return nodes.map((node) => {
    if (typeof node === "string") return node;
    const children = built(node.children, base);
    if (node.tag === "a") return outwardLink(node.href, children, base) ?? children;
    if (node.tag === "ol") return el("ol", { start: node.start }, children);
    // What scrolls sideways must be within the keyboard's reach.
    if (node.tag === "pre") return el("pre", { tabIndex: 0 }, children);
    if (node.tag === "table") return el("div.wide", { tabIndex: 0 }, el("table", {}, children));
    return el(node.tag, {}, children);
  });
}

/** A document's title, source and link. @param {import("./address.js").Place} place */
export function byline(place, doc, at) {
  return [
    el("h2", { dir: "auto" }, link(reading(place, doc, at), doc.title || doc.id)),
    origin(doc),
  ];
}

export function origin(doc) {
  const original = outwardLink(doc.url, "Original ↗");
  return el("p.origin", {}, el("span.tag", {}, doc.source), el("span", {}, doc.path ?? doc.id), original);
}

/** A passage under its heading, which opens its section. @param {Element} text */
export function passage(place, doc, { heading, page, offset, url }, text) {
  // The document's title stands above, and the label replaces the heading that a passage starts with.
  const path = heading ? heading.split(" > ") : [];
  const first = text.firstElementChild;
  if (first?.matches("h1, h2, h3, h4, h5, h6") && first.textContent === path.at(-1)) first.remove();
  // A web page's title often ends in the name of its site.
  if ([doc.title, doc.title?.split(/ [-–—|·] /)[0]].includes(path[0])) path.shift();
  const label = [path.join(" › "), page && `Page ${page}`].filter(Boolean).join(" · ");
  const original = label && url !== doc.url && outwardLink(url, "↗");
  if (original) original.ariaLabel = `${label} in the original`;
  const title = label && el("h3", { dir: "auto" }, link(reading(place, doc, offset), label), " ", original);
  return el("section.passage", {}, title, text);
}
