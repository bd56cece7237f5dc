import { fieldsOf } from "../chart/fields";
import { connectionView, readView, wholeOf } from "../view/graphView";
import { outlineQuery, pictureQuery, tileQuery } from "./charts";
import { queries } from "./client";
import { type Analysis, alarmOf, analysisOf, incidentQuery, notesQuery, reportQuery } from "./incident";
import { sessionQuery } from "./session";

const INCIDENT_PAGE = /^\/incidents\/([\w-]+)(?:\/connections\/([\w-]+))?$/;

async function prefetchGraph(analysis: Analysis, connection: string, params: URLSearchParams) {
  const outline = await queries.fetchQuery(outlineQuery(analysis, connection));
  const { direction, vantage, panels } = readView(params, connectionView(outline));
  const subject = { connection_id: outline.connection.id, direction, vantage, fields: fieldsOf(panels, outline) };
  await queries.fetchQuery(tileQuery(analysis, subject, wholeOf(outline)));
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
