import { useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { api, body } from "../../api/client";
import { inIncident, useIncident } from "../../api/incident";
import type { Overview } from "../../api/types";
import { memoryFigure, trafficFigure } from "../../chart/figures/overview";
import { bytes, count } from "../../format/units";
import { FigureView } from "../../graph/FigureView";
import { Waiting } from "../../ui/text";
import { Brush } from "./Brush";

function Charts({ overview }: { overview: Overview }) {
  const [traffic, memory] = useMemo(() => [trafficFigure(overview), memoryFigure(overview)] as const, [overview]);
  const limits = overview.tcp_mem.map(
    ({ name, pressure_bytes, limit_bytes }) =>
      `By ${name}, tcp_mem puts TCP under pressure at ${bytes(pressure_bytes)} and stops it at ${bytes(limit_bytes)}, if pages are 4 KiB.`,
  );
  return (
    <>
      <div className="brushed">
        <FigureView figure={traffic} />
        <Brush overview={overview} />
      </div>
      {memory && <FigureView figure={memory} />}
      <p className="footnote">
        Drag across the traffic to list only that time's connections, or tab to it and press +, −, ← and →.{" "}
        {!memory && "With ss -m, this would show each host's socket memory."}
        {memory && (limits.join(" ") || "Add the output of sysctl -a to set the memory against tcp_mem.")}
      </p>
    </>
  );
}

export function OverviewCard() {
  const { id, key, report } = useIncident();
  const { data, error } = useQuery({
    queryKey: [...key, "overview"],
    queryFn: () => body(api.GET("/api/private/incidents/{incident_id}/overview", inIncident(id))),
  });
  const { connections, tcp_segments, payload_bytes, retransmitted_segments, samples } = report.totals;
  const captured = {
    Packets: count(tcp_segments),
    Payload: bytes(payload_bytes),
    Resent: count(retransmitted_segments),
  };
  const totals = {
    Connections: count(connections),
    ...(tcp_segments > 0 ? captured : {}),
    "ss samples": count(samples),
  };
  return (
    <section className="flow">
      <h2>Overview</h2>
      <div className="card">
        <dl className="totals">
          {Object.entries(totals).map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
        {data && <Charts overview={data} />}
        {data === null && (
          <p className="empty">The input covers no stretch of time: it is one moment, or has no stamps.</p>
        )}
        {data === undefined && <Waiting error={error} />}
      </div>
    </section>
  );
}
