import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useMemo } from "react";
import { api, body } from "../../api/client";
import { IncidentContext, type IncidentScope, inIncident, showIncident } from "../../api/incident";
import type { Incident, Session } from "../../api/types";
import { percent } from "../../format/units";
import { capitalized } from "../../format/words";
import { Button } from "../../ui/buttons";
import { useTitle } from "../../ui/hooks";
import { Problem, Waiting } from "../../ui/text";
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
    queryKey: ["incident", id],
    queryFn: () => body(api.GET("/api/v1/incidents/{incident_id}", inIncident(id))),
    staleTime: 5000,
    refetchInterval: ({ state }) =>
      ["queued", "analyzing"].includes(state.data?.status ?? "") && !state.error && POLL_MS,
  });
  const analysis = incident?.status === "ready" ? incident.analysis : null;
  const report = useQuery({
    queryKey: ["analysis", id, analysis, "report"],
    queryFn: () =>
      body(
        api.GET("/api/v1/incidents/{incident_id}/report", { params: { ...inIncident(id).params, query: { top: 1 } } }),
      ),
    enabled: analysis !== null,
  });
  const notes = useQuery({
    queryKey: ["notes", id, analysis],
    queryFn: () => body(api.GET("/api/v1/incidents/{incident_id}/notes", inIncident(id))),
    enabled: analysis !== null,
    staleTime: 5000,
  });
  const canEdit = session.role === "owner";
  const scope = useMemo<IncidentScope | undefined>(() => {
    const key = ["analysis", id, analysis];
    return (
      report.data && {
        id,
        key,
        report: report.data,
        notes: notes.data?.items ?? [],
        canEdit,
        may: session,
        offline: false,
      }
    );
  }, [id, analysis, report.data, notes.data, canEdit, session]);

  if (incident && scope) return <IncidentContext value={scope}>{children(incident)}</IncidentContext>;
  return (
    <main className="page narrow">
      {incident && !analysis && !error ? (
        <Unfinished incident={incident} canEdit={canEdit} />
      ) : (
        <Waiting error={error ?? report.error} />
      )}
    </main>
  );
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
