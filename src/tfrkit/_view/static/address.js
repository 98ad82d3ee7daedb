// What is on show is kept in the address, after the #, so that reloading and Back work.

export function current() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

export function query(parameters) {
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null));
}

/** The address of another view of the same split. */
export function link(parameters) {
  return `#${query({ split: current().split, ...parameters })}`;
}

export function go(parameters) {
  location.hash = link(parameters);
}
