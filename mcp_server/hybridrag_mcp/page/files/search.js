// The view "Search".

import { link } from "./address.js";
import { count, el } from "./dom.js";
import { queryForm } from "./form.js";
import { byline, passage, prose } from "./prose.js";
import { caveat, empty, instead, waiting } from "./states.js";
import { call } from "./tools.js";

const HITS = 10;
const CHARACTERS = 5000;

/** @type {import("./main.js").View} */
export default {
  label: "Search",
  controls: (context) => queryForm(context, { label: "Search the documents", button: "Search" }),

  async content({ place, stack, signal, show }) {
    const { q: query, index, source } = place;
    if (!query) {
      return empty("What are you looking for?", "Type a few words, an exact name or a whole question.");
    }
    show(waiting("Searching"));
    const args = { query, index, source, k: HITS, max_characters: CHARACTERS };
    const results = await call("hybrid_search", args, { signal });
    const { hits } = results;
    if (!hits.length) return [caveat(results), nothing(place)];

    const shown = hits.map(({ passages, passage: text, url }) =>
      passages.length ? passages : [{ text, url }]);
    const texts = hits.flatMap(({ url }, at) => shown[at].map(({ text }) => ({ markdown: text, url })));
    const words = [query, ...Object.values(results.searched_instead ?? {}).flat()].join(" ");
    const rendered = await prose(texts, { query: words, signal });
    const ask = stack.asks && link({ ...place, view: "ask" }, "Ask this as a question");
    return [
      caveat(results),
      instead(results),
      el("p.summary", {}, el("span", { role: "status" }, `Best ${count(hits.length, "document")}`), ask),
      el("ol.cards", {}, hits.map((hit, at) => el("li", {},
        byline(place, hit, shown[at][0].offset),
        shown[at].map((part) => passage(place, hit, part, rendered.shift()))))),
    ];
  },
};

function nothing(place) {
  const everywhere = place.source.length > 0 && link({ ...place, source: [] }, "Search all sources");
  const browse = link({ view: "browse", index: place.index }, "see what is here");
  return empty("Nothing found", everywhere || ["Try other words, or ", browse, "."]);
}
