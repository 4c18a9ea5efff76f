// Pieces that several views share.

import { el, number } from "./dom.js";
import { get, go, href } from "./routes.js";

export const FILTERS = ["project", "source", "outcome", "since", "until"];

export const problem = (text) => el("p.problem", { role: "alert" }, text);
export const warning = (text) => el("p.warning", text);
export const empty = (...children) => el("p.empty", children);
export const field = (label, control) => el("label.field", el("span", label), control);
export const facts = (...items) => el("p.facts", items.map((item) => item && el("span", item)));
export const panel = (title, ...children) => el("section.card", el("h2", title), children);
export const folded = (title, ...children) => el("details.card", el("summary", title), children);

export function badge(outcome) {
  const tone = outcome === "success" ? "good" : /^fail/.test(outcome) ? "bad" : "";
  return outcome && el(`span.badge.${tone}`, outcome);
}

export function select(name, values, chosen, blank) {
  const all = [...new Set([...values, chosen].filter(Boolean))];
  const options = all.map((value) => el("option", { value, selected: value === chosen }, value));
  return el("select", { name }, blank && el("option", { value: "" }, blank), options);
}

export async function filterFields(params) {
  const choices = await get("choices", { scope: params.scope });
  const date = (name) => el("input", { type: "date", name, value: params[name] });
  return [
    field("Project", select("project", choices.project, params.project, "any")),
    field("Source", select("source", choices.source, params.source, "any")),
    field("Outcome", select("outcome", ["success", "failure", "unknown"], params.outcome, "any")),
    field("From", date("since")),
    field("Through", date("until")),
  ];
}

export function form(selector, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return el(selector, { onsubmit }, children);
}

export function screenshot(name, alt) {
  const image = () => el("img", { src: `images/${encodeURIComponent(name)}`, alt });
  const onclick = () => {
    const zoom = document.getElementById("zoom");
    zoom.replaceChildren(image());
    zoom.showModal();
  };
  return el("button.shot", { type: "button", title: "Enlarge", onclick }, image());
}

/** A chip for each trajectory, with a link for each of its spans. */
export function citations(scope, spans) {
  const link = ({ trajectory_id: id, start_state_index: step, end_state_index: end }) => {
    const label = `${step}${end > step ? `-${end}` : ""}`;
    return el("a", { href: href("trajectory", { scope, id, step }), "aria-label": `${id}:${label}` }, label);
  };
  const chips = [...Map.groupBy(spans, (span) => span.trajectory_id)].map(([id, cited]) =>
    el("span.chip", el("span", { title: id }, id), cited.map(link)));
  return chips.length > 0 && el("nav.citations", { "aria-label": "Citations" }, chips);
}

/** `columns` maps "Heading" or "Heading.class" to a function that gives a row's cell. */
export function table(columns, rows) {
  const specs = Object.entries(columns).map(([name, cell]) => [...`${name}.`.split(".", 2), cell]);
  const head = el("tr", specs.map(([title, kind]) => el(`th.${kind}`, title)));
  const body = rows.map((row) => el("tr", specs.map(([, kind, cell]) => el(`td.${kind}`, cell(row)))));
  return el("div.card.scrolls", el("table", el("thead", head), el("tbody", body)));
}

export function button(label, address, attributes = {}) {
  return el("a.button", { href: address, "aria-disabled": !address && "true", ...attributes }, label);
}

export function pager(view, params, { page, pages }) {
  const to = (label, target) =>
    button(label, target >= 1 && target <= pages && href(view, { ...params, page: target }));
  const box = el("input", { type: "number", name: "page", min: 1, max: pages, value: page });
  const jump = form("form", (fields) => go(view, { ...params, ...fields }),
    el("label", "Page ", box, ` of ${number(pages)}`));
  return pages > 1 && el("nav.pager", to("← Previous", page - 1), jump, to("Next →", page + 1));
}

/** Text with its lines kept. `dress` may give a line's class, and its content. */
export function lines(text, dress) {
  if (!dress) return el("pre.text.plain", text);
  return el("div.text", text.split(/\r?\n/).map((line) => {
    const [kind, content = line] = dress(line);
    return el(`div.${kind}`, content || " ");
  }));
}
