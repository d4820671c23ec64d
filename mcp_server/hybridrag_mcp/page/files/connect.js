// The view "Connect": the configuration for an assistant.

import { el } from "./dom.js";

/** @type {import("./main.js").View} */
export default {
  label: "Connect",

  async content({ stack }) {
    const hasToken = stack.assistants.some(({ shown, copied }) => shown !== copied);
    return [
      el("h1.title", {}, "Let your assistant search these documents"),
      el("p.quiet", {}, "Copy the text for the assistant that you use. ",
        hasToken && "The copy holds your token, so keep it to yourself."),
      el("ul.cards", {}, stack.assistants.map(card)),
    ];
  },
};

function card({ name, shown, copied }) {
  const [, title, file] = name.match(/^(.*?)(?: \((.*)\))?$/);
  const text = el("pre", { tabIndex: 0 }, shown);
  const status = el("span.quiet", { role: "status" });
  async function onclick() {
    try {
      await navigator.clipboard.writeText(copied);
      status.textContent = "Copied";
    } catch {
      // Browsers give no clipboard to a page that came over plain HTTP.
      text.textContent = copied;
      getSelection().selectAllChildren(text);
      status.textContent = "Selected. Copy it now.";
    }
  }
  return el("li.assistant", {},
    el("div.row", {},
      el("h2", {}, title), status,
      el("button.secondary", { onclick, "aria-label": `Copy for ${title}` }, "Copy")),
    el("p.quiet", {}, file ? ["Add this to ", el("code", {}, file), "."] : "Run this in a terminal."),
    el("div.prose", {}, text));
}
