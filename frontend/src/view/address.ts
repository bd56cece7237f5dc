import { useMemo, useSyncExternalStore } from "react";

/** A drag changes the view sixty times a second, and browsers limit how often the address may change. */
const SETTLE_MS = 150;

const listeners = new Set<() => void>();
let query = location.search;
let pending: number | undefined;

function announce(): void {
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

// wouter announces pushState and replaceState as events.
for (const event of ["popstate", "pushState", "replaceState"]) {
  addEventListener(event, () => {
    clearTimeout(pending);
    pending = undefined;
    query = location.search;
    announce();
  });
}

/** Colons and commas are legal in a query, and a link is easier to read with them. */
export function queryString(params: URLSearchParams): string {
  const text = params.toString().replaceAll("%2C", ",").replaceAll("%3A", ":");
  return text && `?${text}`;
}

/** Makes the address bar show the current view now. */
export function settleAddress(): void {
  if (pending !== undefined) history.replaceState(null, "", location.pathname + query + location.hash);
}

/** Changes the query. With "push", Back returns to the view before. */
export function changeQuery(change: (params: URLSearchParams) => void, mode: "push" | "replace" = "replace"): void {
  const params = new URLSearchParams(query);
  params.set("v", "1");
  change(params);
  if (mode === "push") {
    settleAddress();
    history.pushState(null, "", location.pathname + queryString(params) + location.hash);
    return;
  }
  query = queryString(params);
  clearTimeout(pending);
  pending = window.setTimeout(settleAddress, SETTLE_MS);
  announce();
}

export function setOrDelete(params: URLSearchParams, name: string, value: string | null | undefined): void {
  if (value) params.set(name, value);
  else params.delete(name);
}

export const setParam = (name: string, value: string | null) =>
  changeQuery((params) => setOrDelete(params, name, value));

export function useQueryParams(): URLSearchParams {
  const current = useSyncExternalStore(subscribe, () => query);
  return useMemo(() => new URLSearchParams(current), [current]);
}
