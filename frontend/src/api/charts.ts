import { useQuery } from "@tanstack/react-query";
import { splitRecord } from "../format/words";
import type { GraphView } from "../view/graphView";
import { api, body } from "./client";
import { useIncident } from "./incident";
import type { operations } from "./schema";
import type { Selected } from "./types";

export const CONNECTION = "/api/private/incidents/{incident_id}/connections/{connection_id}";

export type Shown = Pick<GraphView, "range" | "vantage">;
export const shownQuery = ({ range, vantage }: Shown) => ({ from_s: range[0], to_s: range[1], vantage });

export function fetchGraph(
  incident_id: string,
  connection_id: string,
  query: operations["get_graph"]["parameters"]["query"],
  signal: AbortSignal,
) {
  return body(api.GET(`${CONNECTION}/graph`, { params: { path: { incident_id, connection_id }, query }, signal }));
}

/** Where a record is in time, and in the list that shows this range. */
export function fetchPlace(incident_id: string, connection_id: string, shown: Shown, selected: Selected, filter = "") {
  const path = { incident_id, connection_id, ...splitRecord(selected.record) };
  const query = shownQuery(shown);
  return body(
    selected.kind === "packet"
      ? api.GET(`${CONNECTION}/packets/{source}/{number}`, {
          params: { path, query: { ...query, display_filter: filter } },
        })
      : api.GET(`${CONNECTION}/samples/{source}/{number}`, { params: { path, query } }),
  );
}

export function fetchEvent(
  incident_id: string,
  connection_id: string,
  query: operations["get_next_event"]["parameters"]["query"],
) {
  return body(api.GET(`${CONNECTION}/event`, { params: { path: { incident_id, connection_id }, query } }));
}

export function usePicture(finding_id: string | null) {
  const { key, id } = useIncident();
  const params = { path: { incident_id: id, finding_id: finding_id ?? "" } };
  return useQuery({
    queryKey: [...key, "picture", finding_id],
    queryFn: () => body(api.GET("/api/private/incidents/{incident_id}/findings/{finding_id}/picture", { params })),
    enabled: finding_id !== null,
  });
}

export function useOutline(connection_id: string) {
  const { key, id } = useIncident();
  return useQuery({
    queryKey: [...key, "outline", connection_id],
    queryFn: () => body(api.GET(CONNECTION, { params: { path: { incident_id: id, connection_id } } })),
  });
}
