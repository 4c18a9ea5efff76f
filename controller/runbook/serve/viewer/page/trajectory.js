// One trajectory, a step at a time.

import { count, el, number, when } from "./dom.js";
import { badge, button, empty, facts, folded, lines, panel, problem, screenshot } from "./parts.js";
import { apiUrl, current, get, go, href } from "./routes.js";

const MOVES = { ArrowLeft: -1, k: -1, ArrowRight: 1, j: 1, Home: -Infinity, End: Infinity };
const FEW_LINES = 8;

let shown = {};
const unfolded = new Set();

/** Counts from the address, not from what is drawn, so that quick presses all count. */
export function stepKey(event) {
  const { view, params } = current();
  const isOthers = event.altKey || event.ctrlKey || event.metaKey || event.target.matches("input, select");
  if (view !== "trajectory" || params.id !== shown.id || !(event.key in MOVES) || isOthers) return;
  event.preventDefault();
  const from = Number(params.step ?? 0);
  const step = Math.max(0, Math.min(shown.states - 1, from + MOVES[event.key]));
  if (step !== from) go(view, { ...params, step }, { replace: event.repeat });
}

const asDiff = (line) => [{ "+": "added", "-": "removed" }[line[0]] ?? ""];

const thought = (texts, text) =>
  texts.thought && el("section.card.thought", el("h2", "Thought"), text("thought"));

function logLabel({ operation, paths, action, summary, title }) {
  const names = paths.map((path) => path.split(/[/\\]/).at(-1));
  return (operation === "edit" && names.join(", ")) || action || summary || title;
}

function stepList(found, index, to) {
  const rows = found.steps.map((step) => {
    const label = step.kind === "page" ? step.action || "start" : logLabel(step);
    const isCurrent = step.state_index === index;
    return el(`a.${step.error ? "failed" : ""}`,
      { href: to(step.state_index), "aria-current": isCurrent && "step" },
      el("span.index", String(step.state_index)),
      el("span.clamp", label), el("small", step.error && "failed · ", step.title));
  });
  const next = found.first + found.steps.length;
  return el("nav.card.steps", { "aria-label": "Steps" },
    found.first && el("a.more", { href: to(found.first - 1) }, count(found.first, "earlier step")),
    rows,
    next < found.states && el("a.more", { href: to(next) }, count(found.states - next, "later step")));
}

/** Stays as the reader left it from one step to the next. */
function remembered(title, content) {
  const details = folded(title, content);
  details.open = unfolded.has(title);
  details.firstChild.onclick = () => unfolded[details.open ? "delete" : "add"](title);
  return details;
}

function changes(found, step, text) {
  const { before, texts } = found;
  if (before?.kind !== "page") return null;
  if (!texts.changes) return panel("What changed", el("p.prose.quiet", "Nothing in the page's text."));
  const moved = before.page !== step.page;
  const all = text("changes", asDiff);
  if (!moved || all[0].childElementCount <= FEW_LINES) return panel("What changed", all);
  const route = el("p.prose", "Went from ", el("b", before.title || before.url || "a page"),
    " to ", el("b", step.title || step.url || "another"), ".");
  return panel("What changed", route, remembered("Lines that came and went", all));
}

function pageParts(found, step, text, shots) {
  const { texts } = found;
  const told = [
    step.action && panel("Action", el("p.prose", step.action),
      texts.action?.text !== step.action && el("div.quiet", text("action"))),
    changes(found, step, text),
    thought(texts, text),
  ];
  return [
    el("div.beside", told.some(Boolean) && el("div", told), shots),
    texts.outline && (shots ? remembered : panel)("The page", text("outline")),
    texts.observation && remembered("The page as stored", text("observation")),
  ];
}

function logParts({ texts }, step, text, shots) {
  const isEdit = step.operation === "edit";
  const edited = step.error ? "The edit that was tried" : "What changed";
  const title = isEdit ? edited : step.operation === "run" ? "Command" : "Action";
  return [
    thought(texts, text),
    texts.action && panel(title, text("action", isEdit && asDiff)),
    panel(step.kind === "message" ? "Message" : "Output",
      texts.observation ? text("observation") : el("p.prose.quiet", "None.")),
    shots,
  ];
}

function stepPane(found, index, to, text) {
  const step = found.steps[index - found.first];
  const images = step.images.map((name) => screenshot(name, `The screenshot of step ${index}`));
  const shots = images.length > 0 && el("div.shots", images);
  return el("div.step",
    el("div.bar",
      el("div", el("h2.clamp", `Step ${index}`, step.title && ` · ${step.title}`), facts(step.url, when(step.time))),
      button("←", index > 0 && to(index - 1), { id: "previous", "aria-label": "Previous step", title: "← or k" }),
      button("→", index + 1 < found.states && to(index + 1), { id: "next", "aria-label": "Next step", title: "→ or j" })),
    step.error && problem(`Failed: ${step.error}`),
    (step.kind === "page" ? pageParts : logParts)(found, step, text, shots));
}

export async function trajectory({ scope, id, step = 0 }) {
  const found = await get("step", { scope, id, step });
  const index = Number(step);
  const to = (target) => href("trajectory", { scope, id, step: target });
  const text = (part, dress) => {
    const { text: start = "", length = 0 } = found.texts[part] ?? {};
    const whole = { href: apiUrl("text", { scope, id, step, part }), target: "_blank" };
    const isCut = [...start].length < length;
    return [lines(start, dress), isCut && el("p.prose", el("a", whole, `Cut here: open all ${number(length)} characters`))];
  };
  const goal = found.texts.goal?.text ?? "";
  const title = goal.trim().split("\n", 1)[0].slice(0, 200);
  const list = stepList(found, index, to);
  const scroll = shown.id === id ? document.querySelector(".steps")?.scrollTop : 0;
  const onshown = () => {
    shown = { id, states: found.states };
    list.scrollTop = scroll;
    list.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
  };
  return el("div", { onshown },
    el("h1", title || id),
    facts(badge(found.outcome), id, count(found.states, "step"), found.project, found.source, when(found.started),
      found.parent && el("a", { href: href("trajectory", { scope, id: found.parent }) }, "parent run")),
    goal.trim() !== title && remembered("The whole goal", text("goal")),
    found.states ? el("div.stepper", list, stepPane(found, index, to, text)) : empty("It has no steps."));
}
