// The box to type in, and the choice of index and sources.

import { go } from "./address.js";
import { el } from "./dom.js";

/** @typedef {import("./main.js").Context} Context */

/** @param {Context} context @param {{label: string, button: string}} words */
export function queryForm(context, { label, button }) {
  const { place } = context;
  const box = el("input", {
    id: "query", type: "search", value: place.q ?? "", placeholder: label, "aria-label": label,
    autocomplete: "off", enterKeyHint: "search", dir: "auto", maxLength: 2000,
  });
  const submit = (changes) => go({ ...place, q: box.value.trim(), ...changes });
  const onsubmit = (event) => {
    event.preventDefault();
    submit();
  };
  return el("form.query", { role: "search", onsubmit },
    el("div.row", {}, box, el("button", { id: "submit" }, button)),
    filters(context, submit));
}

/** @param {Context} context @param {(changes: object) => void} change */
export function filters({ place, stack }, change) {
  const index = place.index ?? stack.indexes[0].name;
  const indexes = stack.indexes.length > 1 && el("select", {
    id: "index", "aria-label": "Collection",
    onchange: (event) => change({ index: event.target.value, source: [] }),
  }, stack.indexes.map(({ name }) => el("option", { selected: name === index }, name)));

  const chip = (name) => {
    const checked = place.source.includes(name);
    const source = checked ? place.source.filter((other) => other !== name) : [...place.source, name];
    const onchange = () => change({ source });
    const box = el("input", { id: `source ${name}`, type: "checkbox", checked, onchange });
    return el("label.chip", {}, box, name);
  };
  const known = Object.keys(stack.indexes.find(({ name }) => name === index)?.sources ?? {});
  const names = [...new Set([...known, ...place.source])].sort();
  const chips = (names.length > 1 || place.source.length > 0) && names.map(chip);
  return el("div.filters", {}, indexes,
    el("div.chips", { role: "group", "aria-label": "Only these sources" }, chips));
}
