import type { Finding } from "../api/types";
import { queryString } from "./address";
import { type GraphView, writeView } from "./graphView";

export const incidentPath = (incident: string) => `/incidents/${incident}`;

interface Shown {
  finding?: string;
  view?: GraphView;
  more?: Record<string, string>;
}

export function connectionPath(incident: string, connection: string, { finding, view, more }: Shown = {}): string {
  const params = new URLSearchParams({ v: "1", ...(finding ? { finding } : {}) });
  if (view) writeView(params, view);
  for (const [name, value] of Object.entries(more ?? {})) params.set(name, value);
  return `${incidentPath(incident)}/connections/${connection}${queryString(params)}`;
}

export function findingPath(incident: string, finding: Pick<Finding, "id">): string {
  return incidentPath(incident) + queryString(new URLSearchParams({ v: "1", finding: finding.id }));
}
