// Draws the view that the address names.

import { ask } from "./ask.js";
import { el } from "./dom.js";
import { empty, problem } from "./parts.js";
import { current, get, go, href } from "./routes.js";
import { trace, traces } from "./traces.js";
import { trajectories } from "./trajectories.js";
import { stepKey, trajectory } from "./trajectory.js";

const VIEWS = new Map(Object.entries({ ask, trajectories, trajectory, traces, trace }));
const TABS = { ask: "Ask", trajectories: "Trajectories", traces: "Traces" };
const TAB_OF = { trajectory: "trajectories", trace: "traces" };
const [main, tabs, picker, zoom] = ["view", "tabs", "scope", "zoom"].map((id) => document.getElementById(id));

let store;
let latest = 0;

function drawFrame(view, scope) {
  const tab = TAB_OF[view] ?? view;
  tabs.replaceChildren(...Object.entries(TABS).map(([name, label]) =>
    el("a", { href: href(name, { scope }), "aria-current": name === tab && "page" }, label)));
  if (picker.length !== store.scopes.length) {
    picker.replaceChildren(...store.scopes.map((value) => el("option", { value }, value)));
  }
  picker.value = scope;
  picker.onchange = () => go(tab, { scope: picker.value });
  document.title = `${TABS[tab] ?? "Not found"} · ${scope ?? "no scope"} · runbook`;
}

async function content(turn) {
  const { view, params } = current();
  if (!store?.scope || view !== "trajectory") store = await get("store");
  if (turn !== latest) return null;
  params.scope ??= store.scope;
  drawFrame(view, params.scope);
  if (!params.scope) return empty(`${store.folder} is empty: add logs with \`runbook ingest\`.`);
  if (!VIEWS.has(view)) throw new Error("There is no such page.");
  return VIEWS.get(view)(params, store);
}

async function draw() {
  const turn = ++latest;
  main.ariaBusy = "true";
  const drawn = await content(turn).catch((error) => problem(error.message));
  if (turn !== latest) return;
  const focused = main.contains(document.activeElement) && document.activeElement.id;
  const scroll = history.state?.scroll ?? 0;
  zoom.close();
  main.replaceChildren(drawn);
  drawn.dispatchEvent(new Event("shown"));
  document.getElementById(focused || "question")?.focus({ preventScroll: true });
  scrollTo(0, scroll);
  main.ariaBusy = "false";
}

// A view arrives after the browser would restore its place, so each link notes the place itself.
history.scrollRestoration = "manual";
addEventListener("click", (event) => {
  if (event.target.closest("a[href]")) history.replaceState({ scroll: scrollY }, "");
});
addEventListener("hashchange", draw);
addEventListener("keydown", stepKey);
zoom.addEventListener("click", () => zoom.close());
draw();
