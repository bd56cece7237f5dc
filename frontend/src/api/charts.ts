import { queryOptions } from "@tanstack/react-query";
import { fieldPanelId } from "../chart/fields";
import type { Range } from "../chart/range";
import { splitRecord } from "../format/words";
import type { GraphView } from "../view/graphView";
import { api, body } from "./client";
import type { Analysis } from "./incident";
import type { operations } from "./schema";
import type { Direction, Outline, Selected } from "./types";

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

/** What a graph is of, whatever its range. Null stands for the connection's own choice. */
export interface Subject {
  connection_id: string;
  direction: Direction | null;
  vantage: number | null;
  fields: string[];
}

export const plainSubject = (connection_id: string): Subject => ({
  connection_id,
  direction: null,
  vantage: null,
  fields: [],
});

export function subjectOf(outline: Outline, { direction, vantage, panels }: GraphView): Subject {
  return {
    connection_id: outline.connection.id,
    direction: direction === outline.main_direction ? null : direction,
    vantage: vantage === outline.vantages[0]?.vantage ? null : vantage,
    fields: outline.fields.filter((field) => panels.includes(fieldPanelId(field))),
  };
}

const WIDEST_PIXELS = 4000;

/**
 * The marks of a range, or without one of the whole connection. The answer names its subject, because a graph keeps
 * the last one while it waits for the next.
 */
export function tileQuery({ id, key }: Analysis, subject: Subject, range: Range | null) {
  const { connection_id, ...chosen } = subject;
  const width = Math.min(WIDEST_PIXELS, Math.round(innerWidth));
  const query = { ...chosen, width, from_s: range?.[0], to_s: range?.[1] };
  const params = { path: { incident_id: id, connection_id }, query };
  return queryOptions({
    queryKey: [...key, DRAWING, "tile", subject, range],
    queryFn: async ({ signal }) => ({ subject, graph: await body(api.GET(`${CONNECTION}/graph`, { params, signal })) }),
  });
}
