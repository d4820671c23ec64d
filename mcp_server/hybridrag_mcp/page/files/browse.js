// The view "Browse": the sources, how fresh each is, and their documents.

import { go, link, reading } from "./address.js";
import { ago, count, el } from "./dom.js";
import { filters } from "./form.js";
import { origin } from "./prose.js";
import { empty, refused, waiting } from "./states.js";
import { call } from "./tools.js";

/** @type {import("./main.js").View} */
export default {
  label: "Browse",
  controls: (context) => filters(context, (changes) => go({ ...context.place, ...changes })),

  async content({ place, stack, signal, show }) {
    show(waiting("Listing"));
    const index = place.index ?? stack.indexes[0].name;
    const page = (cursor) => call("list_documents", { index, source: place.source, cursor }, { signal });
    const [health, first] = await Promise.all([call("cluster_health", {}, { signal }), page()]);
    return [
      sources(place, index, health),
      first.total
        ? documents(place, first, page)
        : empty("No documents", "Nothing has been indexed here yet."),
    ];
  },
};

function sources(place, index, { indexes, syncs }) {
  const counts = new Map(Object.entries(indexes.find(({ name }) => name === index).sources));
  const synced = new Map(syncs.filter((sync) => sync.index === index).map((sync) => [sync.name, sync]));
  const names = [...new Set([...counts.keys(), ...synced.keys()])].sort();
  return el("ul.sources", {}, names.map((name) => el("li.card", {},
    el("h2", {}, link({ ...place, source: [name] }, name)),
    el("p", {}, count(counts.get(name) ?? 0, "document")),
    freshness(synced.get(name)))));
}

function freshness(sync) {
  if (!sync) return el("p.state", {}, "Added by people or programs, not synced");
  const when = sync.last_success ? ["Synced ", ago(sync.last_success)] : "Not synced yet";
  if (!sync.problem) return el(sync.last_success ? "p.state.good" : "p.state.caution", {}, when);
  return [
    el("p.state.caution", {}, when),
    el("details", {}, el("summary", {}, "May be out of date"), el("p", {}, sync.problem)),
  ];
}

function documents(place, first, page) {
  const list = el("ul.card.listing");
  const more = el("button.secondary", {}, "Show more");
  const trouble = el("div");
  const add = ({ documents, next_cursor }) => {
    const titles = documents.map((doc) => link(reading({ index: place.index }, doc), doc.title || doc.id));
    list.append(...documents.map((doc, at) => el("li", {}, titles[at], origin(doc))));
    more.hidden = !next_cursor;
    more.onclick = () => {
      const onclick = more.onclick;
      more.onclick = null;
      trouble.replaceChildren();
      page(next_cursor).then((next) => add(next)[0]?.focus(), (error) => {
        more.onclick = onclick;
        trouble.append(refused(error));
      });
    };
    return titles;
  };
  add(first);
  return [el("p.summary", { role: "status" }, count(first.total, "document")), list, trouble, more];
}
