import { connectionView, readView } from "../view/graphView";
import { outlineQuery, pictureQuery, plainSubject, subjectOf, tileQuery } from "./charts";
import { queries } from "./client";
import { type Analysis, alarmOf, analysisOf, incidentQuery, notesQuery, reportQuery } from "./incident";
import { sessionQuery } from "./session";
import type { Outline } from "./types";

const INCIDENT_PAGE = /^\/incidents\/([\w-]+)(?:\/connections\/([\w-]+))?$/;

async function prefetchGraph(analysis: Analysis, connection: string, params: URLSearchParams) {
  const outline = () => queries.fetchQuery(outlineQuery(analysis, connection));
  const subjectIn = (known: Outline) => subjectOf(known, readView(params, connectionView(known)));
  // Only the outline tells whether a direction in the address is the connection's own choice.
  const subject = params.has("direction") ? subjectIn(await outline()) : plainSubject(connection);
  await Promise.all([queries.fetchQuery(tileQuery(analysis, subject, null)), outline()]);
}

async function prefetchIncident(id: string, connection: string | undefined, params: URLSearchParams) {
  const incident = await queries.fetchQuery(incidentQuery(id));
  if (incident.status !== "ready") return;
  const analysis = analysisOf(incident);
  const report = () => queries.fetchQuery(reportQuery(analysis));
  async function drawing() {
    const finding = params.get("finding") ?? (connection ? null : alarmOf(await report()));
    if (finding) return queries.fetchQuery(pictureQuery(analysis, finding));
    const shown = connection ?? (await report()).connections.at(0)?.id;
    return shown && prefetchGraph(analysis, shown, params);
  }
  await Promise.all([drawing(), report(), queries.fetchQuery(notesQuery(analysis))]);
}

/** Asks for what the page at this address will ask for. An error stays in its query, for the page to show. */
export function prefetchPage() {
  const [, incident, connection] = location.pathname.match(INCIDENT_PAGE) ?? [];
  return Promise.allSettled([
    incident && prefetchIncident(incident, connection, new URLSearchParams(location.search)),
    queries.fetchQuery(sessionQuery),
  ]);
}
