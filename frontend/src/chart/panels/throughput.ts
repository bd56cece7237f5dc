import { bitRate, duration } from "../../format/units";
import type { Layer, LegendKey, Marks } from "../layer";
import { samples } from "../layers/samples";
import { steps } from "../layers/steps";
import type { Panel, Scene } from "../panel";
import { binnedRate, bitsPerSecond } from "./derive";
import { needsPackets } from "./missing";

const THROUGHPUT = { label: "Throughput", color: "slate", help: "All payload sent, resends included." } as const;
const GOODPUT = { label: "Goodput", color: "green", help: "Payload that arrived in order." } as const;

function fromPackets({ graph: { segments, acks }, bin_s, end_s }: Scene): Layer[] {
  let highest = acks.ack[0];
  const newlyAcked = acks.ack.map((ack) => {
    const gain = Math.max(0, ack - highest);
    highest += gain;
    return gain;
  });
  const layer = (key: LegendKey, marks: Marks) =>
    steps(key, marks, {
      until_s: end_s,
      describe: (index) => `${bitRate(marks.high[index] ?? 0)} over ${duration(bin_s)}`,
    });
  return [
    layer({ ...THROUGHPUT, glyph: "area" }, binnedRate(segments.time_s, segments.payload_bytes, bin_s)),
    layer({ ...GOODPUT, glyph: "line" }, binnedRate(acks.time_s, newlyAcked, bin_s)),
  ];
}

function fromCounters({ senderSockets, receiverSockets, outline }: Scene): Layer[] {
  if (!outline.has_clock) return [];
  const layers = (sockets: Scene["senderSockets"], key: Omit<LegendKey, "glyph">, field: string) =>
    sockets.map((socket) =>
      samples({ ...key, glyph: "dashes" }, socket, bitsPerSecond(socket.time_s, socket.values[field]), bitRate),
    );
  if (senderSockets.length === 0) return layers(receiverSockets, GOODPUT, "bytes_received");
  return [...layers(senderSockets, THROUGHPUT, "bytes_sent"), ...layers(senderSockets, GOODPUT, "bytes_acked")];
}

export const throughput: Panel = {
  id: "throughput",
  title: "Throughput",
  height: 130,
  unit: "bit/s",
  fromZero: true,
  layers: (scene) => (scene.outline.vantages.length > 0 ? fromPackets(scene) : fromCounters(scene)),
  whyEmpty: (scene) => needsPackets(scene, "data over time"),
};
