// Signs in, and shows the view that the address names.

import { go, here, link } from "./address.js";
import ask from "./ask.js";
import browse from "./browse.js";
import connect from "./connect.js";
import { el, fill } from "./dom.js";
import insights from "./insights.js";
import read from "./read.js";
import search from "./search.js";
import { signInForm, takeTokenFromAddress } from "./sign-in.js";
import { refused, waiting } from "./states.js";
import { MCP, call, token } from "./tools.js";

/**
 * @typedef {import("./dom.js").Child} Child
 *
 * @typedef {object} Context
 * @property {import("./address.js").Place} place
 * @property {object} stack what `describe_page` said
 * @property {AbortSignal} signal ends the view's calls when the user moves on
 * @property {(...meanwhile: Child[]) => void} show
 *
 * @typedef {object} View
 * @property {string} [label] its tab
 * @property {(stack: object) => boolean} [isOffered]
 * @property {(context: Context) => Child} [controls] shown at once, and kept if `content` fails
 * @property {(context: Context) => Promise<Child>} content
 */

/** @type {Map<string, View>} */
const VIEWS = new Map(Object.entries({ search, ask, browse, insights, connect, read }));
const REMEMBERED = 20;

const header = document.querySelector("header");
const main = document.querySelector("main");
/** What earlier addresses showed, so that going back asks nothing again. */
const remembered = new Map();
let stack = null;
let running = new AbortController();

async function showAddress({ isBack = false } = {}) {
  running.abort();
  const { signal } = (running = new AbortController());
  const address = location.search;
  const content = (isBack && remembered.get(address)) || el("div.content");
  try {
    if (!stack) {
      fill(main, fill(content, waiting("Loading")));
      stack = await call("describe_page", { url: MCP, token: token.get() }, { signal });
    }
    const place = here();
    const view = VIEWS.get(place.view) ?? search;
    const context = { place, stack, signal, show: (...meanwhile) => fill(content, meanwhile) };
    const focused = document.activeElement.id;
    document.title = [place.q, view.label, stack.stack].filter(Boolean).join(" · ");
    fill(header, navigation(place, view));
    fill(main, view.label && el("h1.unseen", {}, view.label), view.controls?.(context), content);
    const first = (!place.q && document.getElementById("query")) || main;
    (document.getElementById(focused) ?? first).focus({ preventScroll: true });
    if (content === remembered.get(address)) return;
    scrollTo(0, 0);
    fill(content, await view.content(context));
    remembered.set(address, content);
    if (remembered.size > REMEMBERED) remembered.delete(remembered.keys().next().value);
  } catch (error) {
    if (signal.aborted) return;
    if (error.status === 401 || error.status === 403) leave();
    if (error.status !== 401) return fill(content, refused(error), !stack && token.get() && signOut());
    fill(main, signInForm(showAddress));
    document.getElementById("token").focus();
  }
}

function navigation({ q, index, source, view: name }, current) {
  const tabs = [...VIEWS].filter(([, view]) => view.label && (view.isOffered?.(stack) ?? true));
  return [
    link({}, el("img", { src: "page/icon.svg", alt: "" }), stack.stack),
    el("nav", {}, tabs.map(([target, view]) => {
      // A question is not put to the model merely because its tab was opened.
      const kept = { index, source: name === "read" ? [] : source, q: view === search ? q : "" };
      const tab = link({ view: target, ...(view.controls && kept) }, view.label);
      if (view === current) tab.ariaCurrent = "page";
      return tab;
    })),
    token.get() && signOut(),
  ];
}

function signOut() {
  const onclick = () => {
    token.forget();
    leave();
    showAddress();
  };
  return el("button.plain", { onclick }, "Sign out");
}

/** Forgets all that the last token could see. */
function leave() {
  stack = null;
  remembered.clear();
  fill(header);
}

addEventListener("moved", () => showAddress());
addEventListener("popstate", () => {
  if (takeTokenFromAddress()) leave();
  showAddress({ isBack: true });
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || !stack || event.target.id === "query") return;
  event.preventDefault();
  if (!document.getElementById("query")) go({ q: here().q, index: here().index });
  const box = document.getElementById("query");
  box.focus();
  box.select();
});
takeTokenFromAddress();
showAddress();
