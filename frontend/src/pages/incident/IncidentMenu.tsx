import { useMutation } from "@tanstack/react-query";
import { FilePlus, Pencil, Trash2 } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { api, body, queries } from "../../api/client";
import { inIncident, refreshIncident, showIncident } from "../../api/incident";
import type { Incident } from "../../api/types";
import { Button } from "../../ui/buttons";
import { Dialog } from "../../ui/Dialog";
import { Form } from "../../ui/Form";
import { Menu } from "../../ui/Menu";
import { Problem } from "../../ui/text";
import { Uploader } from "../Uploader";

interface Props {
  incident: Incident;
  onClose(): void;
}

function RenameDialog({ incident, onClose }: Props) {
  const saving = useMutation({
    async mutationFn(form: FormData) {
      const changes = { title: String(form.get("title")), description: String(form.get("description")) };
      showIncident(
        await body(api.PATCH("/api/v1/incidents/{incident_id}", { ...inIncident(incident.id), body: changes })),
      );
    },
    onSuccess: onClose,
  });
  return (
    <Dialog title="Rename and describe" onClose={onClose}>
      <Form onSubmit={saving.mutate}>
        <label className="field">
          Title
          <input name="title" required defaultValue={incident.title} data-first />
        </label>
        <label className="field">
          Description
          <textarea name="description" rows={5} defaultValue={incident.description} />
        </label>
        <Problem error={saving.error} />
        <div className="row end">
          <Button type="submit" className="primary">
            Save
          </Button>
        </div>
      </Form>
    </Dialog>
  );
}

export function AddFilesDialog({ incident, onClose }: Props) {
  function accepted() {
    onClose();
    refreshIncident(incident.id);
  }
  return (
    <Dialog title="Add files" onClose={onClose}>
      <p className="muted">The incident is analyzed again with them. Its links and notes stay good.</p>
      <Uploader incident={incident.id} onAccepted={accepted} />
    </Dialog>
  );
}

function DeleteDialog({ incident, onClose }: Props) {
  const [, navigate] = useLocation();
  const deleting = useMutation({
    mutationFn: () => body(api.DELETE("/api/v1/incidents/{incident_id}", inIncident(incident.id))),
    onSuccess() {
      queries.removeQueries({ queryKey: ["incidents"] });
      queries.invalidateQueries({ queryKey: ["incident", incident.id], refetchType: "none" });
      navigate("/incidents", { replace: true });
    },
  });
  return (
    <Dialog title="Delete this incident?" onClose={onClose}>
      <p>
        <b>{incident.title}</b> goes for good, with its files and notes, and its shared links stop working.
      </p>
      <Problem error={deleting.error} />
      <div className="row end">
        <Button onClick={onClose} data-first>
          Keep it
        </Button>
        <Button className="danger" onClick={() => deleting.mutate()}>
          Delete for good
        </Button>
      </div>
    </Dialog>
  );
}

const ACTIONS = [
  { name: "Rename and describe", icon: Pencil, dialog: RenameDialog },
  { name: "Add files", icon: FilePlus, dialog: AddFilesDialog },
  { name: "Delete", icon: Trash2, dialog: DeleteDialog },
];

/** What only the owner can do to an incident. */
export function IncidentMenu({ incident }: { incident: Incident }) {
  const [chosen, setChosen] = useState<(typeof ACTIONS)[number] | null>(null);
  return (
    <>
      <Menu label="Edit">
        {ACTIONS.map((action) => (
          <Button key={action.name} className="quiet" icon={action.icon} onClick={() => setChosen(action)}>
            {action.name}
          </Button>
        ))}
      </Menu>
      {chosen && <chosen.dialog incident={incident} onClose={() => setChosen(null)} />}
    </>
  );
}
