import { queryOptions } from "@tanstack/react-query";
import type { Range } from "../chart/range";
import { splitRecord } from "../format/words";
import type { GraphView } from "../view/graphView";
import { api, body } from "./client";
import type { Analysis } from "./incident";
import type { operations } from "./schema";
import type { Direction, Selected } from "./types";

export const CONNECTION = "/api/private/incidents/{incident_id}/connections/{connection_id}";

export type Shown = Pick<GraphView, "range" | "vantage">;
export const shownQuery = ({ range, vantage }: Shown) => ({ from_s: range[0], to_s: range[1], vantage });

/** Where a record is in time, and in the list that shows this range. */
export function placeQuery(
  { id, key }: Analysis,
  connection_id: string,
  shown: Shown,
  selected: Selected | null,
  filter = "",
) {
  function ask({ kind, record }: Selected) {
    const path = { incident_id: id, connection_id, ...splitRecord(record) };
    const query = shownQuery(shown);
    return body(
      kind === "packet"
        ? api.GET(`${CONNECTION}/packets/{source}/{number}`, {
            params: { path, query: { ...query, display_filter: filter } },
          })
        : api.GET(`${CONNECTION}/samples/{source}/{number}`, { params: { path, query } }),
    );
  }
  return queryOptions({
    queryKey: [...key, "place", connection_id, shown, selected, filter],
    queryFn: () => selected && ask(selected),
  });
}

export function fetchEvent(
  incident_id: string,
  connection_id: string,
  query: operations["get_next_event"]["parameters"]["query"],
) {
  return body(api.GET(`${CONNECTION}/event`, { params: { path: { incident_id, connection_id }, query } }));
}

/** After an analysis's key, it marks the queries without which a page has no graph. */
export const DRAWING = "drawing";

export function pictureQuery({ id, key }: Analysis, finding_id: string) {
  const params = { path: { incident_id: id, finding_id } };
  return queryOptions({
    queryKey: [...key, DRAWING, "picture", finding_id],
    queryFn: () => body(api.GET("/api/private/incidents/{incident_id}/findings/{finding_id}/picture", { params })),
  });
}

export const outlineQuery = ({ id, key }: Analysis, connection_id: string) =>
  queryOptions({
    queryKey: [...key, DRAWING, "outline", connection_id],
    queryFn: () => body(api.GET(CONNECTION, { params: { path: { incident_id: id, connection_id } } })),
  });

/** What a graph is of, whatever its range. */
export interface Subject {
  connection_id: string;
  direction: Direction;
  vantage: number | null;
  fields: string[];
}

const WIDEST_PIXELS = 4000;

/** The answer names its subject, because a panel keeps the last one while it waits for the next. */
export function tileQuery({ id, key }: Analysis, subject: Subject, [from_s, to_s]: Range) {
  const { connection_id, ...chosen } = subject;
  const query = { ...chosen, from_s, to_s, width: Math.min(WIDEST_PIXELS, Math.round(innerWidth)) };
  const params = { path: { incident_id: id, connection_id }, query };
  return queryOptions({
    queryKey: [...key, DRAWING, "tile", subject, from_s, to_s],
    queryFn: async ({ signal }) => ({ subject, graph: await body(api.GET(`${CONNECTION}/graph`, { params, signal })) }),
  });
}
