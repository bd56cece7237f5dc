import { QueryCache, QueryClient } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import { authorization } from "./access";
import type { paths } from "./schema";

export const UNREACHABLE = "The server cannot be reached.";

export class ApiError extends Error {
  constructor(
    readonly status: number,
    problem: unknown,
  ) {
    const detail = (problem as { detail?: unknown } | null)?.detail;
    super(typeof detail === "string" ? detail : `The server answered with status ${status}.`);
  }
}

export const api = createClient<paths>();

api.use({
  onRequest({ request }) {
    const header = authorization();
    if (header) request.headers.set("Authorization", header);
  },
  onError: ({ error }) => (error instanceof TypeError ? new Error(UNREACHABLE) : undefined),
});

/** The body of an answer. An error document is thrown. */
export async function body<T>(answer: Promise<{ data?: T; error?: unknown; response: Response }>): Promise<T> {
  const { data, error, response } = await answer;
  if (!response.ok) throw new ApiError(response.status, error);
  return data as T;
}

export const queries: QueryClient = new QueryClient({
  // An analysis never changes, and its name is in the key of everything read from it.
  defaultOptions: {
    queries: { staleTime: Infinity, retry: false, networkMode: "always", structuralSharing: false },
    mutations: { networkMode: "always" },
  },
  queryCache: new QueryCache({
    onError(error, { queryKey }) {
      if (!(error instanceof ApiError) || queryKey[0] === "session") return;
      if (error.status === 401) queries.invalidateQueries({ queryKey: ["session"] });
      if (error.status === 409) queries.invalidateQueries({ queryKey: ["incident"] });
    },
  }),
});
