import { useSyncExternalStore } from "react";
import { DARK, LIGHT, type Palette } from "../chart/palette";

const STORAGE_KEY = "tcpwhy.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const listeners = new Set<() => void>();

const isDark = () => (localStorage.getItem(STORAGE_KEY) ?? (systemIsDark.matches ? "dark" : "light")) === "dark";

function apply(): void {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Choosing what the system prefers goes back to following it. */
export function toggleTheme(): void {
  if (isDark() === systemIsDark.matches) localStorage.setItem(STORAGE_KEY, isDark() ? "light" : "dark");
  else localStorage.removeItem(STORAGE_KEY);
  apply();
}

export function usePalette(): Palette {
  return useSyncExternalStore(subscribe, () => document.documentElement.dataset.theme === "dark") ? DARK : LIGHT;
}

systemIsDark.addEventListener("change", apply);
apply();
