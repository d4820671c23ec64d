// What the page shows in place of a result, or above one.

import { go, here } from "./address.js";
import { el } from "./dom.js";

const SLOW_MILLISECONDS = 3000;

/**
 * @param {"good" | "caution" | "bad"} tone
 * @param {string} title
 * @param {...import("./dom.js").Child} text
 */
export function notice(tone, title, ...text) {
  const role = tone === "bad" ? "alert" : "status";
  return el(`div.notice.${tone}`, { role }, el("strong", {}, title), " ", el("span", {}, text));
}

/** @param {{keyword_only: boolean, unfinished: boolean, weak: boolean, warning?: string}} results */
export function caveat({ keyword_only, unfinished, weak, warning }) {
  if (unfinished) return notice("caution", "Not everything is here yet.", warning);
  if (keyword_only) {
    return notice("caution", "Keywords only.",
      "Search by meaning is not available now, so a document must use your very words to be found.");
  }
  return weak && notice("caution", "Nothing close.", warning);
}

/** Says what was searched for in place of words that no document has. */
export function instead({ searched_instead = {} }) {
  return Object.entries(searched_instead).map(([missing, others]) => el("p.quiet", { role: "status", dir: "auto" },
    `Nothing matches ${missing}, so the search was for `,
    missing.startsWith('"') ? "its words" : el("strong", {}, others.join(", ")), "."));
}

/** @param {string} title @param {...import("./dom.js").Child} text */
export function empty(title, ...text) {
  return el("div.empty", { role: "status" }, el("h2", {}, title), el("p", {}, text));
}

/** @param {string} activity */
export function waiting(activity) {
  const label = el("p.quiet", { role: "status" }, `${activity}…`);
  setTimeout(() => label.append(" This is taking longer than usual."), SLOW_MILLISECONDS);
  return el("div.waiting", {}, label, [1, 2, 3].map(() => el("div.placeholder")));
}

/** @param {Error & {status?: number}} error */
export function refused({ status, message }) {
  const again = el("button.plain", { onclick: () => go(here()) }, "Try again");
  if (status === 403) {
    return notice("bad", "This server refuses you.",
      "Pass this on to whoever runs it: ", el("q", {}, message));
  }
  if (status === 200) return notice("bad", "That did not work.", message, " ", again);
  if (status === undefined) return notice("bad", "The page has failed.", message, " ", again);
  const cause = status ? `It answered with the status ${status}.` : "Check your connection.";
  return notice("bad", "The server cannot be reached.", cause, " ", again);
}
