// Documents' text. The server parses the Markdown, and this builds the elements.

import { link, reading } from "./address.js";
import { count, el, outwardLink } from "./dom.js";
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
    copies(place, doc),
  ];
}

function copies(place, { source, copies = [], more_copies: more = 0 }) {
  const item = (copy) => el("li", {},
    link(reading(place, { id: copy.id, source: copy.source ?? source }), copy.id),
    copy.source && [" ", el("span.tag", {}, copy.source)],
    copy.outdated && [" ", outdated()]);
  return copies.length > 0 && el("details.copies", {},
    el("summary", {}, count(copies.length + more, "other copy or version", "other copies or versions")),
    el("ul", {}, copies.map(item), more > 0 && el("li", {}, `and ${more.toLocaleString("en")} more`)));
}

const outdated = () => el("span.tag.outdated", {}, "Outdated");

/** Where a document is from, its date, and the metadata that its source shows. */
export function origin(doc) {
  return el("p.origin", {},
    el("span.tag", {}, doc.source),
    doc.outdated && outdated(),
    el("span", {}, doc.path ?? doc.id),
    doc.updated && el("time", { dateTime: doc.updated }, `Updated ${doc.updated}`),
    Object.entries(doc.metadata ?? {}).map(([key, value]) => el("span", {}, `${key}: ${[value].flat().join(", ")}`)),
    outwardLink(doc.url, "Original ↗"));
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
