const STORAGE_KEY = "tcpwhy.token";

const inFragment = (name: string) => new URLSearchParams(location.hash.slice(1)).get(name);

/** A visitor's token stays in the address, so that every page they reach is itself a link. */
export const shareToken = inFragment("share");
export const shareFragment = shareToken ? `#share=${encodeURIComponent(shareToken)}` : "";

export const rememberToken = (token: string) => localStorage.setItem(STORAGE_KEY, token);
export const forgetToken = () => localStorage.removeItem(STORAGE_KEY);
export const isLoggedIn = () => !shareToken && localStorage.getItem(STORAGE_KEY) !== null;

export function authorization(): string | null {
  const token = shareToken ?? localStorage.getItem(STORAGE_KEY);
  return token && `Bearer ${token}`;
}

/** Keeps the token of a login link, and takes it out of the address bar and the history. */
export function acceptLoginLink(): void {
  const token = inFragment("token");
  if (token) {
    rememberToken(token);
    history.replaceState(null, "", location.pathname + location.search);
  }
  // A link that differs only in its fragment does not load the page again.
  addEventListener("hashchange", () => {
    if (inFragment("token") || inFragment("share") !== shareToken) location.reload();
  });
}
