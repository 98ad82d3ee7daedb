import { current, query } from "./address.js";

const token = new URLSearchParams(location.search).get("token");

export function url(route, parameters) {
  return `${route}?${query({ split: current().split, ...parameters, token })}`;
}

export async function ask(route, parameters, signal) {
  const response = await fetch(url(route, parameters), { signal }).catch(() => {
    throw new Error("The viewer does not answer. Is tfr view still running?");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
