// Evidence: a card for each text item, with its screenshots beside it.

import { count, duration, el } from "./dom.js";
import { citations, empty, facts, lines, screenshot, warning } from "./parts.js";
import { href } from "./routes.js";

const ASKING = /^(which|where|while|about|after|before|there|their|these|should|would|could)$/i;

const escaped = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");

/** Gives a function that turns the citations in a line into links. */
function linker(scope, spans) {
  const ids = [...new Set(spans.map((span) => escaped(span.trajectory_id)))].join("|") || "(?!)";
  const pattern = new RegExp(`(?<=^## run )(.+?)(?= · |$)|(?<![\\w-])(${ids}):(\\d+)(?:-\\d+)?`, "g");
  return (line, from = 0) => {
    const parts = [];
    for (const { 0: label, 1: run, 2: id, 3: step, index } of line.matchAll(pattern)) {
      const address = href("trajectory", { scope, id: run ?? id, step });
      parts.push(line.slice(from, index), el("a", { href: address }, label));
      from = index + label.length;
    }
    return [...parts, line.slice(from)];
  };
}

/** Gives a function that marks the question's longer words in the parts of a line. */
function marker(question) {
  const words = question.match(/[\p{L}\p{N}_]{5,}/gu)?.filter((word) => !ASKING.test(word));
  if (!words?.length) return (parts) => parts;
  const stems = words.map((word) => word.replace(/(?<=.{4})(ies|ing|e[ds]|[esy])$/i, ""));
  const pattern = new RegExp(`(?<![a-z])((?:${stems.join("|")})[a-z]*)`, "iu");
  const marked = (text) => text.split(pattern).map((piece, at) => (at % 2 ? el("mark", piece) : piece));
  return (parts) => parts.map((part) => (typeof part === "string" ? marked(part) : part));
}

function card({ text, images }, link, mark, isNote) {
  let isLog = false;
  const dress = (line) => {
    const marks = line.match(/^###? /)?.[0];
    const heading = marks && link(line, marks.length);
    if (heading?.length > 1) {
      isLog = marks === "### ";
      return [line.includes(" · FAILED") ? "heading.failed" : "heading", heading];
    }
    if (isLog ? /^\+/.test(line) : /^\s*\+ /.test(line)) return ["added", mark([line])];
    if (isLog ? /^-(?!-)/.test(line) : line.startsWith("gone since ")) return ["removed"];
    if (line.startsWith("… ")) return ["gap", link(line)];
    return [/^(after: |goal: |\$ )/.test(line) ? "lead" : "", mark(link(line))];
  };
  const shots = images.map((name) => screenshot(name, "A screenshot of the cited state"));
  return el(`article.card.item.${isNote ? "note" : ""}`,
    lines(text, dress), shots.length > 0 && el("div.shots", shots));
}

export function evidence({ scope, question }, found) {
  const groups = [];
  for (const { type, value } of found.items) {
    if (type === "text") groups.push({ text: value, images: [] });
    else groups.at(-1).images.push(value);
  }
  const link = linker(scope, found.spans);
  const mark = marker(question);
  const tokens = Math.ceil(groups.reduce((sum, { text }) => sum + text.length, 0) / 4);
  return el("section.evidence", { "aria-label": "Evidence" },
    facts(`${found.mode} mode${found.fallback ? " (a fallback)" : ""}`, duration(found.seconds),
      count(tokens, "token"),
      found.usage.model_calls && count(found.usage.model_calls, "model call"),
      found.trace && el("a", { href: href("trace", { scope, id: found.trace }) }, "trace")),
    [found.fallback, ...found.warnings].filter(Boolean).map(warning),
    citations(scope, found.spans),
    groups.map((group, index) => card(group, link, mark, found.note && index === 0)),
    groups.length === 0 && empty("Nothing was found."));
}
