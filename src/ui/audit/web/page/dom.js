// Making elements, asking the server, and the short forms of numbers.
// These files are one module, joined in the order that `web/mod.rs` gives.

const $ = (selector) => document.querySelector(selector);

// Strings among the children become text nodes, so nothing that a task or an agent says is markup.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

const h = (name, attributes = {}, ...children) => fill(document.createElement(name), attributes, children);
const svg = (name, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);

function show(element, ...children) {
  element.replaceChildren();
  fill(element, {}, children);
}

// Drawing the same data again would lose a selection, the focus or an opened section.
const drawnFrom = new WeakMap();
function showIfChanged(element, data, draw) {
  const key = JSON.stringify(data);
  if (drawnFrom.get(element) === key) return;
  drawnFrom.set(element, key);
  show(element, draw());
}

async function ask(route) {
  const response = await fetch(`/api/${route}${location.search}`);
  // Bidirectional overrides would let a diff or a title read as something that it is not.
  if (response.ok) return JSON.parse((await response.text()).replace(/[\u202a-\u202e\u2066-\u2069]/g, "\ufffd"));
  throw new Error(response.status === 422 ? (await response.json()).error : await response.text());
}

const empty = (words) => h("p", { class: "empty" }, words);
const badge = (state, words = state) => h("span", { class: "badge", "data-state": state }, words.replaceAll("_", " "));
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const compact = (number) => number.toLocaleString("en", { notation: "compact", maximumFractionDigits: 1 });
const money = (usd) => (usd == null ? "cost unknown" : `$${usd.toFixed(usd > 0 && usd < 0.1 ? 3 : 2)}`);
const clock = (time, hasSeconds) =>
  new Date(time).toLocaleTimeString([], { timeStyle: hasSeconds ? "medium" : "short", hourCycle: "h23" });
const day = (time) => new Date(time).toLocaleDateString([], { month: "short", day: "numeric" });
const greatest = (numbers, least = 0) => numbers.reduce((most, number) => Math.max(most, number), least);

function duration(from, to) {
  const seconds = Math.max(0, Math.round((new Date(to) - new Date(from)) / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  return `${Math.floor(seconds / 3600)}h ${Math.floor(seconds / 60) % 60}m`;
}

// The address holds what is shown, as #VIEW/TASK/ATTEMPT, so links and the back button work.
function place() {
  const [view, task = "", attempt = ""] = location.hash.slice(1).split("/");
  return { view: ["plans", "spend"].includes(view) ? view : "graph", task, attempt };
}

const addressOf = (...parts) => `#${[place().view, ...parts].join("/")}`;

// Links outlive the view that they were drawn in, so they find their address when they are used.
function taskLink(attributes, task, ...children) {
  const aim = (event) => (event.currentTarget.href = addressOf(task));
  return h("a", { ...attributes, href: addressOf(task), click: aim }, children);
}
