import { useQuery } from "@tanstack/react-query";
import { brushX, type D3BrushEvent, scaleLinear, select } from "d3";
import { useEffect, useMemo, useRef } from "react";
import { api, body } from "../../api/client";
import { inIncident, useIncident } from "../../api/incident";
import type { Overview } from "../../api/types";
import { TIME_AXIS_HEIGHT } from "../../chart/axes";
import { memoryFigure, trafficFigure } from "../../chart/figures/overview";
import { plotEdges } from "../../chart/frame";
import { bytes, count } from "../../format/units";
import { FigureView } from "../../graph/FigureView";
import { useSize } from "../../ui/hooks";
import { Waiting } from "../../ui/text";
import { setParam, useQueryParams } from "../../view/address";
import { readRange, writeRange } from "../../view/graphView";

/** Lies over the figures. What it selects narrows the connection table. */
function Brush({ overview: { from_s, to_s } }: { overview: Overview }) {
  const frame = useRef<HTMLDivElement>(null);
  const layer = useRef<SVGGElement>(null);
  const { width, height } = useSize(frame);
  const during = useQueryParams().get("during");
  useEffect(() => {
    if (!layer.current || width === 0) return;
    const [left, right] = plotEdges(width);
    const x = scaleLinear([from_s, to_s], [left, right]).clamp(true);
    const brush = brushX()
      .touchable(false)
      .extent([
        [left, 0],
        [right, height - TIME_AXIS_HEIGHT],
      ])
      .on("end", ({ selection, sourceEvent }: D3BrushEvent<unknown>) => {
        const [from, to] = (selection ?? []) as number[];
        if (sourceEvent) setParam("during", selection && writeRange([x.invert(from), x.invert(to)], 6));
      });
    const range = readRange(during);
    select(layer.current)
      .call(brush)
      .call(brush.move, range && [x(range[0]), x(range[1])]);
  }, [from_s, to_s, width, height, during]);
  return (
    <div ref={frame} className="brush">
      <svg aria-hidden="true">
        <g ref={layer} />
      </svg>
    </div>
  );
}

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
        Drag across the traffic to list only that time's connections.{" "}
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
