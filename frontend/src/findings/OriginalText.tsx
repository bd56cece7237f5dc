import { useQuery } from "@tanstack/react-query";
import { api, body } from "../api/client";
import { useIncident } from "../api/incident";
import { splitRecord } from "../format/words";
import { Waiting } from "../ui/text";

/** A sample, or a packet that tcpdump printed, as it stands in its file. */
export function OriginalText({ record }: { record: string }) {
  const { id, key, may } = useIncident();
  const params = { path: { incident_id: id, ...splitRecord(record) } };
  const text = useQuery({
    queryKey: [...key, "text", record],
    queryFn: () => body(api.GET("/api/private/incidents/{incident_id}/text/{source}/{number}", { params })),
    enabled: may.raw_text,
  });
  if (!may.raw_text) return <p className="empty">This link does not show the raw text of dumps.</p>;
  return text.data ? <pre className="original">{text.data.join("\n")}</pre> : <Waiting error={text.error} />;
}
