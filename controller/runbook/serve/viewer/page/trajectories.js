// The list of a scope's trajectories.

import { count, el, number, when } from "./dom.js";
import { badge, empty, facts, field, filterFields, form, pager, table } from "./parts.js";
import { get, go, href } from "./routes.js";

export async function trajectories(params) {
  const { scope } = params;
  const [found, filters] = await Promise.all([get("trajectories", params), filterFields(params)]);
  const words = el("input", { type: "search", id: "words", name: "words", value: params.words });
  const narrowing = form("form.card.fields.narrowing", (fields) => go("trajectories", { scope, ...fields }),
    field("Goal or id", words), filters, el("button.button.primary", "Filter"));
  for (const control of narrowing.querySelectorAll("select")) {
    control.id = control.name;
    control.onchange = () => narrowing.requestSubmit();
  }
  const ifUsed = (name, column) => found.rows.some((row) => row[name]) && column;
  const columns = {
    "Goal.wide": ({ id, goal }) => [
      el("a.clamp", { href: href("trajectory", { scope, id }) }, goal || id),
      goal && el("div.id", id),
    ],
    ...ifUsed("outcome", { Outcome: (row) => badge(row.outcome) }),
    "Steps.figure": (row) => number(row.states),
    ...ifUsed("project", { "Project.name": (row) => row.project }),
    ...ifUsed("source", { Source: (row) => row.source }),
    ...ifUsed("started", { Started: (row) => when(row.started) }),
  };
  return el("div", narrowing,
    facts(count(found.total, "trajectory", "trajectories")),
    found.total ? table(columns, found.rows) : empty("No trajectory is within these filters."),
    pager("trajectories", params, found));
}
