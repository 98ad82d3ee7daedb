// The list that was last on show and how far it was scrolled, kept for the tab across reloads.

import { link } from "./address.js";

const KEY = "place";
const scroller = () => document.querySelector(".records") ?? document.scrollingElement;
const last = () => JSON.parse(sessionStorage.getItem(KEY)) ?? {};

history.scrollRestoration = "manual";

/** Until the list is left. */
export function keepPlace(records, signal) {
  const list = {
    hash: location.hash || "#",
    choice: link({}),
    numbers: records.map((record) => record.number),
  };
  function save() {
    const { scrollLeft: left, scrollTop: top } = scroller();
    sessionStorage.setItem(KEY, JSON.stringify({ ...list, left, top }));
  }
  save();
  signal.addEventListener("abort", save);
  addEventListener("pagehide", save, { signal });
}

export function restorePlace() {
  const { hash, left, top } = last();
  if (hash === (location.hash || "#")) scroller().scrollTo(left, top);
}

/** The way back to the records: to that list if it has the record, and else to one from `start`. */
export function listLink(number, start) {
  const { hash, choice, numbers } = last();
  const isSame = choice === link({}) && (number == null || numbers.includes(number));
  return isSame ? hash : link({ start: start || null });
}
