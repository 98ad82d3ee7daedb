// Shows the view that the address names, and handles the keys.

import { current } from "./address.js";
import { notice } from "./dom.js";
import { refreshHeader } from "./header.js";
import { showList } from "./list.js";
import { showOverview } from "./overview.js";
import { showRecord } from "./record.js";

const main = document.querySelector("main");
let leaving = new AbortController();

function viewFor(address) {
  if (address.view === "overview") return showOverview;
  return "record" in address ? showRecord : showList;
}

async function navigate() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  let isShown = false;

  // A view calls this once, or again as more arrives.
  function show(...content) {
    if (signal.aborted) return;
    main.replaceChildren(...content.filter(Boolean));
    main.ariaBusy = "false";
    if (isShown) return;
    isShown = true;
    scrollTo(0, 0);
    refreshHeader(signal);
  }

  main.ariaBusy = "true";
  try {
    await viewFor(current())(current(), show, signal);
  } catch (error) {
    show(notice("This cannot be shown", error.message));
  }
}

function press(event) {
  const isEditing = event.target.closest("input, select, audio, video");
  const isModified = event.altKey || event.ctrlKey || event.metaKey;
  if (isEditing || isModified || main.ariaBusy === "true") return;
  const target = main.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!target) return;
  event.preventDefault();
  target.click();
}

addEventListener("hashchange", navigate);
addEventListener("keydown", press);
navigate();
