import { useMutation } from "@tanstack/react-query";
import { api, body } from "../api/client";
import { inIncident, refreshNotes, useIncident } from "../api/incident";
import type { Outline, Picture } from "../api/types";
import { type Clock, moment } from "../format/time";
import { splitRecord } from "../format/words";
import { Button } from "../ui/buttons";
import { Dialog } from "../ui/Dialog";
import { Form } from "../ui/Form";
import { Problem } from "../ui/text";
import type { GraphView } from "../view/graphView";
import { connectionPath, incidentPath } from "../view/links";

const AUTHOR_KEY = "tcpwhy.author";

interface Props {
  outline: Outline;
  picture: Picture | null;
  view: GraphView;
  clock: Clock;
  time_s: number;
  onClose(): void;
}

export function NoteDialog({ outline, picture, view, clock, time_s, onClose }: Props) {
  const { id } = useIncident();
  const connection = outline.connection.id;
  const pinning = useMutation({
    async mutationFn(form: FormData) {
      const [text, author] = [String(form.get("text")), String(form.get("author"))];
      const path = connectionPath(id, connection, { finding: picture?.finding.id, view });
      // A note on a record moves with that record's clock.
      const source = view.selected && splitRecord(view.selected.record).source;
      const note = { text, author, connection, source, time_s, view: path.slice(incidentPath(id).length) };
      await body(api.POST("/api/v1/incidents/{incident_id}/notes", { ...inIncident(id), body: note }));
      localStorage.setItem(AUTHOR_KEY, author);
      await refreshNotes(id);
    },
    onSuccess: onClose,
  });
  return (
    <Dialog title={`Pin a note at ${moment(time_s, clock, 3)}`} onClose={onClose}>
      <Form onSubmit={pinning.mutate}>
        <p className="muted">
          To choose another moment, click it on the graph first. Visitors of a share see notes too.
        </p>
        <label className="field">
          Note
          <textarea name="text" rows={3} required data-first />
        </label>
        <label className="field">
          Your name
          <input name="author" defaultValue={localStorage.getItem(AUTHOR_KEY) ?? ""} />
        </label>
        <Problem error={pinning.error} />
        <div className="row end">
          <Button type="submit" className="primary" disabled={pinning.isPending}>
            Pin the note
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}
