// Addresses: the page's own, after the #, and the API's.

function search(fields) {
  return new URLSearchParams(Object.entries(fields).filter(([, value]) => (value ?? "") !== ""));
}

export function current() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)$/s);
  return { view: view || "ask", params: Object.fromEntries(new URLSearchParams(query)) };
}

export const href = (view, fields) => `#/${view}?${search(fields)}`;
export const apiUrl = (name, fields = {}) => `api/${name}?${search(fields)}`;

/** Also draws the view again when the address stays the same. */
export function go(view, fields, { replace = false } = {}) {
  const address = href(view, fields);
  history[replace || address === location.hash ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("hashchange"));
}

async function send(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The viewer has stopped: run `runbook ui` again.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export const get = (name, fields) => send(apiUrl(name, fields));
export const post = (name, fields) =>
  send(apiUrl(name), {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(fields),
  });
