import type { SocketSeries } from "../../api/types";
import { bytes, count } from "../../format/units";
import type { Layer, LegendKey } from "../layer";
import { samples } from "../layers/samples";
import { steps } from "../layers/steps";
import type { Panel } from "../panel";
import { flight as flightMarks, zip } from "./derive";
import { needsSs } from "./missing";
import { windowLayer } from "./wire";

const IN_FLIGHT: LegendKey = { label: "In flight", color: "slate", glyph: "area", help: "Sent and not acknowledged." };
const IN_FLIGHT_AT_RECEIVER: LegendKey = {
  ...IN_FLIGHT,
  label: "Unacknowledged at the receiver",
  help: "Most of the flight is on the path, where this capture cannot see it. The sender's capture or ss shows it all.",
};
const CWND: LegendKey = { label: "cwnd", color: "blue", glyph: "dots", help: "The congestion window, times the MSS." };
const SSTHRESH: LegendKey = { label: "ssthresh", color: "purple", glyph: "dots", help: "Where slow start ends." };
const SND_WND: LegendKey = { label: "Receive window", color: "amber", glyph: "dots", help: "The sender's snd_wnd." };

/** ss counts these in segments. */
function inBytes(key: LegendKey, socket: SocketSeries, field: string): Layer {
  const { [field]: segments, mss } = socket.values;
  const sizes = zip(segments, mss, (n, size) => n * size);
  return {
    ...samples(key, socket, sizes, bytes),
    describe: (index) => `${count(segments[index] ?? 0)} segments, ${bytes(sizes[index] ?? 0)}`,
  };
}

export const flight: Panel = {
  id: "flight",
  title: "Bytes in flight",
  height: 150,
  unit: "B",
  fromZero: true,
  layers(scene) {
    const { graph, senderSockets, capturedAtReceiver, end_s } = scene;
    const marks = flightMarks(graph);
    const captured = scene.outline.vantages.length > 0;
    const describe = (index: number) => bytes(marks.high[index] ?? 0);
    const bySs = !captured || (capturedAtReceiver && senderSockets.length > 0);
    const inFlight = bySs
      ? senderSockets.map((socket) => inBytes(IN_FLIGHT, socket, "unacked"))
      : [steps(capturedAtReceiver ? IN_FLIGHT_AT_RECEIVER : IN_FLIGHT, marks, { until_s: end_s, describe })];
    const windows = captured
      ? [windowLayer(scene, true)].filter(() => marks.time_s.length > 0)
      : senderSockets.map((socket) => ({ ...samples(SND_WND, socket, socket.values.snd_wnd, bytes), aloof: true }));
    return [
      ...inFlight,
      ...windows,
      ...senderSockets.flatMap((socket) => [
        { ...inBytes(SSTHRESH, socket, "ssthresh"), aloof: true },
        inBytes(CWND, socket, "cwnd"),
      ]),
    ];
  },
  whyEmpty: (scene) => needsSs(scene, scene.sender, "the congestion window"),
};
