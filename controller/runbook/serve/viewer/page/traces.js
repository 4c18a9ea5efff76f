// The list of past queries, and one of them turn by turn.

import { count, duration, el, number, when } from "./dom.js";
import { badge, citations, empty, facts, folded, lines, pager, panel, problem, table, warning } from "./parts.js";
import { get, href } from "./routes.js";

export async function traces(params) {
  const found = await get("traces", params);
  const figure = (value) => value && number(value);
  const columns = {
    "Question.wide": ({ id, question }) =>
      el("a.clamp", { href: href("trace", { scope: params.scope, id }) }, question),
    Mode: (row) => [row.mode, " ", badge(row.error && "failed")],
    "Turns.figure": ({ usage }) => figure(usage.model_calls),
    "Tokens.figure": ({ usage }) => figure(usage.input_tokens + usage.output_tokens),
    "Took.figure": (row) => duration(row.seconds),
    Asked: (row) => when(row.time),
  };
  if (!found.total) return empty("No question has been asked in this scope yet.");
  return el("div", facts(count(found.total, "trace")), table(columns, found.rows), pager("traces", params, found));
}

function tokens({ input_tokens: input, cached_tokens: cached, output_tokens: output }) {
  return [`${number(input)} tokens in${cached ? ` (${number(cached)} cached)` : ""}`, `${number(output)} out`];
}

/** A lone argument, such as a command, reads best bare. A model may also send broken JSON. */
function readable(text) {
  try {
    const parsed = JSON.parse(text);
    const values = Object.values(parsed);
    return values.length === 1 && typeof values[0] === "string" ? values[0] : JSON.stringify(parsed, null, 1);
  } catch {
    return text;
  }
}

function turnCard(turn, index) {
  const calls = turn.calls.map((call) => el("div.call",
    facts(el("b", call.tool), call.seconds && duration(call.seconds)),
    lines(readable(call.arguments)),
    call.output && el("div.output", lines(call.output))));
  return el("section.card.turn",
    el("header", el("h2", `Turn ${index + 1}`), facts(duration(turn.seconds), ...tokens(turn))),
    turn.text && el("p.prose", turn.text), calls);
}

function timings({ timings: stages, seconds }) {
  const rows = Object.entries(stages).map(([stage, spent]) =>
    [el("dt", stage), el("dd", el("progress", { value: spent, max: seconds }), duration(spent))]);
  return rows.length > 0 && panel("Time", el("dl", rows));
}

export async function trace({ scope, id }) {
  const found = await get("trace", { scope, id });
  const setup = Object.entries(found.setup).filter(([, value]) => value);
  const again = href("ask", { scope, question: found.question, mode: found.mode });
  return el("div",
    el("h1", found.question),
    facts(`${found.mode} mode`, when(found.time), duration(found.seconds),
      count(found.trajectories, "trajectory", "trajectories"), found.image && "with an image",
      ...(found.turns.length ? tokens(found.usage) : []), el("a", { href: again }, "ask again")),
    found.error && problem(found.error),
    found.warnings.map(warning),
    el("div.pair", timings(found),
      setup.length > 0 && panel("Set-up", el("dl", setup.map(([name, value]) => [el("dt", name), el("dd", value)])))),
    found.instructions && folded("Instructions", lines(found.instructions)),
    found.first_message && folded("First message", lines(found.first_message)),
    found.turns.map(turnCard),
    panel("Result", found.note && el("p.prose", found.note),
      citations(scope, found.spans) || el("p.prose.quiet", "Nothing was cited.")));
}
