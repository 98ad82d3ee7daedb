// Shows the view that the address names, and handles the keys.

import { current } from "./address.js";
import { showCurves } from "./curves.js";
import { notice } from "./dom.js";
import { fillFilter, showFilter } from "./filter.js";
import { refreshHeader } from "./header.js";
import { showList } from "./list.js";
import { showOverview } from "./overview.js";
import { showRecord } from "./record.js";
import { ask } from "./server.js";

const main = document.querySelector("main");
let leaving = new AbortController();

function viewFor(address) {
  if (address.view === "overview") return showOverview;
  if (address.view === "curves") return showCurves;
  return "record" in address ? showRecord : showList;
}

async function navigate() {
  leaving.abort();
  leaving = new AbortController();
  const { signal } = leaving;
  const view = viewFor(current());
  let isShown = false;

  // A view calls this once, or again as more arrives.
  function show(...content) {
    if (signal.aborted) return;
    main.replaceChildren(...content.filter(Boolean));
    main.ariaBusy = "false";
    if (isShown) return;
    isShown = true;
    showFilter(view === showList);
    scrollTo(0, 0);
    refreshHeader(signal);
  }

  main.ariaBusy = "true";
  fillFilter();
  try {
    await view(current(), show, signal);
  } catch (error) {
    show(notice("This cannot be shown", error.message));
  }
}

/** Whether the key means something to the control that has the focus. */
function isTaken({ target, key }) {
  if (target.matches("[type=range]")) return key.startsWith("Arrow");
  return target.matches("audio, video") ? key !== "Escape" : target.matches("input, select");
}

function press(event) {
  const isModified = event.altKey || event.ctrlKey || event.metaKey;
  if (isTaken(event) || isModified || main.ariaBusy === "true") return;
  const target = main.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!target) return;
  event.preventDefault();
  target.click();
}

addEventListener("hashchange", navigate);
addEventListener("keydown", press);
if (!location.href.includes("#")) {
  const { view } = await ask("home", {}).catch(() => ({}));
  if (view) history.replaceState(null, "", `#view=${view}`);
}
navigate();
