// What is on show is kept in the address, after the #, so that reloading and Back work.

const CLAUSE = ["feature", "test", "value"];

/** Its `filter` is a list of clauses, each with a feature, a test and a value. */
export function current() {
  const all = new URLSearchParams(location.hash.slice(1));
  const [features, tests, values] = CLAUSE.map((name) => all.getAll(name));
  const filter = features.map((feature, at) => ({
    feature,
    test: tests[at] ?? "is",
    value: values[at] ?? "",
  }));
  for (const name of CLAUSE) all.delete(name);
  return { ...Object.fromEntries(all), filter };
}

export function query({ split, filter = [], ...others }) {
  const clauses = filter.flatMap((clause) => CLAUSE.map((name) => [name, clause[name]]));
  const pairs = [["split", split], ...clauses, ...Object.entries(others)];
  return new URLSearchParams(pairs.filter(([, value]) => value != null));
}

/** The address of another view with the same split, filter and layout, unless they are given. */
export function link(parameters) {
  const { split, filter, layout } = current();
  return `#${query({ split, filter, layout, ...parameters })}`;
}

export function go(parameters) {
  location.hash = link(parameters);
}
