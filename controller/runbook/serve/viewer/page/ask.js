// The question's form. An answer is kept, so that going back to it asks nothing again.

import { el } from "./dom.js";
import { evidence } from "./evidence.js";
import { FILTERS, empty, field, filterFields, form, problem, select } from "./parts.js";
import { go, href, post } from "./routes.js";

const answers = new Map();

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1]);
    reader.onerror = () => reject(new Error(`Cannot read ${file.name}.`));
    reader.readAsDataURL(file);
  });
}

/** `attached` only marks, in the address, that an image went with the question. */
async function query({ attached, ...fields }, file) {
  return evidence(fields, await post("query", { ...fields, image: file && (await base64(file)) }));
}

/** The answer has its element from the start, since the reply may come before the view is drawn. */
function start(params, file) {
  const place = el("div", el("p.empty.waiting", { role: "status" }, "Looking…"));
  query(params, file)
    .catch((error) => problem(error.message))
    .then((drawn) => place.replaceChildren(drawn));
  answers.set(href("ask", params), { place, file });
}

function submit(scope, { image, ...fields }) {
  const file = image.name ? image : undefined;
  const params = { scope, ...fields, attached: file?.name };
  start(params, file);
  go("ask", params);
}

function result(params) {
  if (!params.question) return empty("Ask how something was done, where something is, or why it failed.");
  const key = href("ask", params);
  if (!answers.has(key)) {
    // Opening a link must not spend money on a model.
    if (params.attached) return empty(`Attach ${params.attached} again, and press Ask.`);
    if (params.mode !== "fast") return empty("This mode calls a model: press Ask to run it.");
    start(params);
  }
  return answers.get(key).place;
}

export async function ask(params, store) {
  params.mode ??= store.defaults.mode;
  const values = { ...store.defaults, ...params };
  const image = el("input", { type: "file", name: "image", accept: "image/*" });
  const attach = (file) => {
    const transfer = new DataTransfer();
    transfer.items.add(file);
    image.files = transfer.files;
  };
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  };
  const onpaste = ({ clipboardData: { files } }) => files[0] && attach(files[0]);
  const question = el("textarea", {
    id: "question", name: "question", rows: 1, required: true, onkeydown, onpaste,
    placeholder: "Ask a question", "aria-label": "Question",
  });
  question.value = params.question ?? "";
  const earlier = answers.get(href("ask", params))?.file;
  if (earlier) attach(earlier);
  const amount = (name, min) => el("input", { type: "number", name, min, value: values[name] });
  const mode = select("mode", store.modes, values.mode);
  if (store.modes.length === 1) mode.title = "Start with --model for quick and agent.";
  const filters = el("details.filters", { open: FILTERS.some((name) => params[name]) },
    el("summary", "Filters"), el("div.fields", await filterFields(params)));
  return el("div",
    form("form.card.asking", (fields) => submit(params.scope, fields),
      el("div.line", question, el("button.button.primary", "Ask")),
      el("div.fields",
        field("Mode", mode), field("Budget (tokens)", amount("budget", 1)),
        field("Screenshots", amount("images", 0)), field("Image", image), filters)),
    result(params));
}
