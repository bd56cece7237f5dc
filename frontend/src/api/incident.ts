import { createContext, use } from "react";
import { queries } from "./client";
import type { Incident, Note, Report, Session } from "./types";

/** The incident on screen, once it is analyzed. */
export interface IncidentScope {
  id: string;
  /** Begins the query key of everything read from this analysis. */
  key: unknown[];
  report: Report;
  notes: Note[];
  canEdit: boolean;
  may: Pick<Session, "payload" | "raw_text" | "originals">;
  /** In the offline report there is no server to ask. */
  offline: boolean;
}

export const IncidentContext = createContext<IncidentScope | null>(null);

export function useIncident(): IncidentScope {
  const scope = use(IncidentContext);
  if (!scope) throw new Error("useIncident needs an IncidentContext");
  return scope;
}

export const inIncident = (incident_id: string) => ({ params: { path: { incident_id } } });
export const showIncident = (incident: Incident) => queries.setQueryData(["incident", incident.id], incident);
export const refreshIncident = (id: string) => queries.invalidateQueries({ queryKey: ["incident", id] });
export const refreshNotes = (id: string) => queries.invalidateQueries({ queryKey: ["notes", id] });
