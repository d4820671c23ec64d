// The view "Ask".

import { go } from "./address.js";
import { count, el } from "./dom.js";
import { queryForm } from "./form.js";
import { byline, passage, prose } from "./prose.js";
import { caveat, empty, instead, notice } from "./states.js";
import { call } from "./tools.js";

const OUTCOMES = {
  complete: "The answer passed the check.",
  unsupported: "The documents did not support the answer.",
  cut_off: "The reply was cut off.",
  incomplete: "The answer was incomplete.",
  low_confidence: "The model was unsure.",
  invalid_reply: "The reply could not be used.",
  llm_error: "The model failed.",
  timeout: "The model took too long.",
};

/** @type {import("./main.js").View} */
export default {
  label: "Ask",
  isOffered: (stack) => stack.asks,
  controls: (context) => queryForm(context, { label: "Ask a question", button: "Ask" }),

  async content({ place, signal, show }) {
    const { q: question, index, source } = place;
    if (!question) {
      return empty("What would you like to know?",
        "A language model answers from the documents, and its answer is checked against them.");
    }
    const steps = el("ol.steps", { "aria-live": "polite" });
    const stop = el("button.plain", { onclick: () => go({ ...place, q: "" }) }, "Stop");
    show(el("div.card", {}, steps, el("p.quiet", {}, "This can take a minute. ", stop)));
    const progress = (message) => steps.append(el("li", {}, message.replace("the LLM", "the model")));
    const answer = await call("rag_query", { question, index, source }, { signal, progress });

    const cited = answer.citations.map((hit) => ({ markdown: hit.passage, quote: hit.quote, url: hit.url }));
    const [text, ...passages] = await prose([{ markdown: answer.answer }, ...cited], { signal });
    const from = { ...place, q: "" };
    return [
      (answer.keyword_only || answer.unfinished) && caveat(answer),
      instead(answer),
      el("article.card.answer", {}, verdict(answer), text, attempts(answer)),
      cited.length > 0 && el("p.summary", {}, "Sources, with the quoted words marked"),
      el("ol.cards.numbered", {}, answer.citations.map((hit, at) => el("li", {},
        byline(from, hit, hit.passages[0]?.offset),
        passage(from, hit, hit.passages[0] ?? { url: hit.url }, passages[at])))),
    ];
  },
};

function verdict({ complete, quoted, citations, ending }) {
  if (ending === "outdated") return notice("caution", "Outdated.", "No current page was found to say this.");
  if (ending === "disagreement") return notice("caution", "The pages disagree.", "Compare their dates.");
  if (complete) return notice("good", "Checked.", "The quotes below support this answer.");
  if (!citations.length) return notice("caution", "No answer.");
  return notice("caution", "Not checked.", quoted
    ? "These are only quotations, which may not answer you."
    : "Do not rely on this. Read the sources.");
}

function attempts({ attempts }) {
  return attempts.length > 0 && el("details", {},
    el("summary", {}, count(attempts.length, "attempt")),
    el("ol", {}, attempts.map(({ change, documents, outcome, detail, seconds }, at) => el("li", {},
      at > 0 && `${change[0].toUpperCase()}${change.slice(1)}. `,
      `Read ${count(documents, "document")} in ${seconds.toFixed(1)} s. `,
      `${OUTCOMES[outcome]} ${detail ?? ""}`))));
}
