// Builds elements. A string always becomes text, so nothing in a dataset is ever read as markup.

import { current } from "./address.js";

const COLOURS = 8;

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") {
      for (const entry of Object.entries(value)) element.style.setProperty(...entry);
    } else if (typeof value === "function") {
      element.addEventListener(name, value);
    } else if (value != null && value !== false) {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  for (const child of children.flat(2)) {
    if (child != null && child !== false) element.append(child);
  }
  return element;
}

/** `tag` may carry classes, as in "p.faint". An attribute that is a function is a listener. */
export function el(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  if (classes.length) element.classList.add(...classes);
  return fill(element, attributes, children);
}

export function svg(name, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

export const grouped = (number) => number.toLocaleString("en");
export const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${100 * share}%`;
export const colour = (index) => `var(--colour-${index % COLOURS})`;

/** What stands in place of content that is absent, on its way, or failed. */
export function notice(heading, ...more) {
  return el(
    "div.notice",
    {},
    el("h2", {}, heading),
    more.map((line) => el("p", {}, line)),
  );
}

/** A long one wraps after a slash. */
export function featureName(name) {
  return el(
    "code",
    {},
    name.split(/(?<=\/)/).map((part) => [part, el("wbr")]),
  );
}

/** With what the filter looks for in this feature marked. In a tree, `name` is a path's end. */
function marked(text, name) {
  const sought = current()
    .filter.filter(({ feature }) => `/${feature}`.endsWith(`/${name}`))
    .filter(({ test, value }) => test === "contains" && value)
    .map(({ value }) => value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  if (!sought.length) return text;
  const parts = text.split(new RegExp(`(${sought.join("|")})`, "iu"));
  return parts.map((part, at) => (at % 2 ? el("mark", {}, part) : part));
}

/** A value in brief, as the server gives it. */
export function cell({ text, count, style, name }) {
  if (text === "") return el("span.value.none", {}, count ? "empty text" : "empty list");
  if (style !== "text") return el(`span.value.${style}`, {}, text);
  return el("span.value.text", { dir: "auto" }, name == null ? text : marked(text, name));
}

/** A link that an arrow key also follows. With no `href` it is disabled. */
export function arrow(key, label, href) {
  const sign = key === "ArrowLeft" ? "←" : "→";
  const attributes = { href, "data-key": key, "aria-label": label, title: `${label} (${sign})` };
  return el("a.button", attributes, sign);
}
