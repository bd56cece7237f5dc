import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useMemo } from "react";
import { api, body } from "../../api/client";
import {
  analysisOf,
  IncidentContext,
  incidentQuery,
  inIncident,
  notesQuery,
  reportQuery,
  showIncident,
} from "../../api/incident";
import type { Incident, Session } from "../../api/types";
import { percent } from "../../format/units";
import { capitalized } from "../../format/words";
import { Button } from "../../ui/buttons";
import { useTitle } from "../../ui/hooks";
import { Problem, Waiting, WaitingPage } from "../../ui/text";
import { IncidentMenu } from "./IncidentMenu";

const POLL_MS = 250;

interface Props {
  id: string;
  session: Session;
  children(incident: Incident): ReactNode;
}

/** Shows an analysis's progress or failure, and its children once it is ready. */
export function IncidentGate({ id, session, children }: Props) {
  const { data: incident, error } = useQuery({
    ...incidentQuery(id),
    refetchInterval: ({ state }) =>
      ["queued", "analyzing"].includes(state.data?.status ?? "") && !state.error && POLL_MS,
  });
  if (incident?.status === "ready") {
    return (
      <Analyzed incident={incident} session={session}>
        {children(incident)}
      </Analyzed>
    );
  }
  return (
    <main className="page narrow">
      {incident && !error ? (
        <Unfinished incident={incident} canEdit={session.role === "owner"} />
      ) : (
        <Waiting error={error} />
      )}
    </main>
  );
}

function Analyzed({ incident, session, children }: { incident: Incident; session: Session; children: ReactNode }) {
  const analysis = useMemo(() => analysisOf(incident), [incident]);
  const { data: report, error } = useQuery(reportQuery(analysis));
  const { data: notes } = useQuery(notesQuery(analysis));
  const scope = useMemo(
    () =>
      report && {
        ...analysis,
        report,
        notes: notes ?? [],
        canEdit: session.role === "owner",
        may: session,
        offline: false,
      },
    [analysis, report, notes, session],
  );
  return scope ? <IncidentContext value={scope}>{children}</IncidentContext> : <WaitingPage error={error} />;
}

function Unfinished({ incident, canEdit }: { incident: Incident; canEdit: boolean }) {
  const { id, title, status, progress, queue_position, error } = incident;
  useTitle(title);
  const asking = useMutation({
    mutationFn: (action: "cancel" | "reanalyze") =>
      body(api.POST(`/api/v1/incidents/{incident_id}/${action}`, inIncident(id))),
    onSuccess: showIncident,
  });
  const waiting = queue_position ? `Waiting, number ${queue_position} in the queue` : "Waiting";
  return (
    <section className="card padded flow">
      <h1>{title}</h1>
      {status === "failed" ? (
        <Problem error={new Error(error ?? "The analysis failed.")} />
      ) : (
        <>
          <progress value={progress?.share ?? undefined} aria-label="Analysis" />
          <p className="muted" role="status">
            {status === "queued" ? waiting : capitalized(progress?.stage ?? "analyzing")}
            {progress?.share ? `, ${percent(progress.share)}` : "…"}
          </p>
        </>
      )}
      {canEdit && (
        <div className="row">
          {status === "failed" ? (
            <Button onClick={() => asking.mutate("reanalyze")}>Try again</Button>
          ) : (
            <Button onClick={() => asking.mutate("cancel")}>Cancel</Button>
          )}
          <IncidentMenu incident={incident} />
        </div>
      )}
      <Problem error={asking.error} />
    </section>
  );
}
