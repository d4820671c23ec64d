// The reader: a document from one of its sections on.

import { link } from "./address.js";
import { el } from "./dom.js";
import { origin, prose } from "./prose.js";
import { waiting } from "./states.js";
import { call } from "./tools.js";

const PART = 40000;
const MOST_HEADINGS = 3000;

/** @type {import("./main.js").View} */
export default {
  async content({ place, signal, show }) {
    show(waiting("Opening"));
    const named = { id: place.id, index: place.index, source: place.source[0] };
    const get = (args) => call("get_document", { ...named, ...args }, { signal });
    const { outline, characters } = await outlineOf(get);

    // A part starts and ends at a heading where it can, so that it cuts no table and no code.
    const at = Math.min(Math.max(parseInt(place.at) || 0, 0), characters);
    const section = outline.findLast(({ offset }) => offset <= at);
    const start = at - (section?.offset ?? 0) < PART / 2 ? section?.offset ?? 0 : at;
    const last = outline.findLast(({ offset }) => at < offset && offset <= start + PART);
    const length = last && start + PART < characters ? last.offset - start : PART;
    const doc = await get({ offset: start, length });
    const [text] = await prose([{ markdown: doc.body, url: doc.url }], { query: place.q, signal });

    document.title = doc.title || doc.id;
    const to = (offset, label) => link({ ...place, at: offset }, label);
    return [
      el("h1.title", { dir: "auto" }, doc.title || doc.id),
      origin({ ...doc, metadata: {}, url: (start > 0 && section?.url) || doc.url }),
      outline.length > 1 && el("details.outline", {}, el("summary", {}, "Contents"), contents(outline, to)),
      el("article.card", {},
        start > 0 && el("p.onward", {}, to(0, "↑ From the beginning")),
        text,
        doc.next_offset !== null && el("p.onward", {}, to(doc.next_offset, "Read on →"))),
    ];
  },
};

async function outlineOf(get) {
  const outline = [];
  let page = { next_offset: 0 };
  while (page.next_offset !== null && outline.length < MOST_HEADINGS) {
    page = await get({ outline: true, offset: page.next_offset });
    outline.push(...page.outline);
  }
  return { outline, characters: page.characters };
}

function contents(outline, to) {
  return el("ul", {}, outline.map(({ heading, offset }) => {
    const path = heading.split(" > ");
    const item = el("li", {}, to(offset, path.at(-1)));
    item.style.marginInlineStart = `${path.length - 1}rem`;
    return item;
  }));
}
