// The view "Insights": use over time, and what the documents fail to answer.

import { link } from "./address.js";
import { ago, count, el } from "./dom.js";
import { empty, waiting } from "./states.js";
import { call } from "./tools.js";

const SERIES = { found: "Found", missed: "Missed", degraded: "Failed or degraded" };

/** @type {import("./main.js").View} */
export default {
  label: "Insights",
  isOffered: (stack) => stack.insights,

  async content({ stack, signal, show }) {
    show(waiting("Adding up"));
    const report = await call("get_insights", {}, { signal });
    const kept = count(parseInt(report.keep), report.keep.endsWith("d") ? "day" : "hour");
    const { gaps, commonest } = report;
    if (!commonest.length) return empty("Nothing yet", `Searches and questions stay here for ${kept}.`);
    return [
      el("h1.title", {}, `The last ${kept}`),
      use(report),
      table(stack, "Pages to write", "These found nothing close, or got no complete answer.", gaps, "missed"),
      table(stack, "Commonest", "What people and their assistants type most.", commonest, "times"),
    ];
  },
};

function use({ use, interval }) {
  const hour = interval === "hour" ? "numeric" : undefined;
  const format = { month: "short", day: "numeric", hour, timeZone: "UTC" };
  const periods = use.map((period) => {
    const total = period.searches + period.questions;
    const label = new Date(period.start).toLocaleString("en", format);
    return { ...period, total, label, found: total - period.missed - period.degraded };
  });
  const sum = (name) => periods.reduce((sum, period) => sum + period[name], 0);
  const figure = (value, label) =>
    el("div", {}, el("dt", {}, label), el("dd", {}, value.toLocaleString("en")));
  const most = Math.max(...periods.map(({ total }) => total));
  return el("section.card", {},
    el("dl.figures", {},
      figure(sum("searches"), "Searches"),
      figure(sum("questions"), "Questions"),
      figure(`${Math.round((100 * sum("missed")) / sum("total"))}%`, "Missed")),
    el("p.axis", {}, `${most.toLocaleString("en")} in ${interval === "day" ? "a day" : "an hour"}`),
    el("ol.chart", { "aria-label": `Use by ${interval}` }, periods.map((period) => bar(period, most))),
    el("p.axis", {}, el("span", {}, periods[0].label), el("span", {}, `${periods.at(-1).label} (UTC)`)),
    el("ul.legend", {}, Object.entries(SERIES).map(([name, label]) => el("li", {}, el(`i.${name}`), label))));
}

function bar(period, most) {
  const { label, found, missed, degraded } = period;
  const title = `${label}: ${found} found, ${missed} missed, ${degraded} degraded`;
  return el("li", { title, "aria-label": title }, Object.keys(SERIES).map((name) => {
    const part = el(`i.${name}`);
    part.style.height = `${(100 * period[name]) / most}%`;
    return part;
  }));
}

function table(stack, title, about, rows, measure) {
  const row = (asked) => {
    const view = asked.kind === "question" && stack.asks ? "ask" : "search";
    const notes = [asked.kind, stack.indexes.length > 1 && asked.index, asked.narrowed && "filtered"];
    return el("tr", {},
      el("td", {}, link({ view, q: asked.text, index: asked.index }, el("bdi", {}, asked.text)), " ",
        notes.map((note) => note && el("span.tag", {}, note))),
      el("td", {}, asked[measure].toLocaleString("en")),
      el("td", {}, ago(asked.last)));
  };
  const head = el("tr", {}, ["Text", "Times", "Last"].map((name) => el("th", { scope: "col" }, name)));
  return el("section.card", { "aria-label": title },
    el("h2", {}, title),
    el("p.quiet", {}, about),
    rows.length
      ? el("table.asked", {}, el("thead", {}, head), el("tbody", {}, rows.map(row)))
      : el("p", {}, "None."));
}
