import type { Direction, Graph, Outline, Side, SocketSeries } from "../api/types";
import { peerOf, senderOf } from "../format/words";
import type { Unit } from "./axes";
import type { Layer } from "./layer";

/** One direction of a connection, as far as it is loaded. */
export interface Scene {
  outline: Outline;
  graph: Graph;
  sender: Side;
  receiver: Side;
  /** There, a segment is acknowledged as soon as it is seen, so flights and round trips look tiny. */
  capturedAtReceiver: boolean;
  senderSockets: SocketSeries[];
  receiverSockets: SocketSeries[];
  /** The connection's last moment. */
  end_s: number;
  /** Rates are averaged over this long. */
  bin_s: number;
}

export interface Panel {
  id: string;
  title: string;
  height: number;
  /** A panel of lanes has no value axis. */
  unit: Unit | null;
  /** Sequence numbers are fitted closely; amounts start from zero, and can be drawn on a log scale. */
  fromZero: boolean;
  layers(scene: Scene): Layer[];
  lanes?(scene: Scene): string[];
  /** Why there is nothing to draw, and how to record it. `Backticks` mark code. */
  whyEmpty(scene: Scene): string;
}

export function sceneOf(
  outline: Outline,
  graph: Graph,
  direction: Direction,
  vantage: number | null,
  bin_s: number,
): Scene {
  const sender = senderOf(direction);
  const on = (wanted: Side) => graph.sockets.filter(({ side }) => side === wanted);
  return {
    outline,
    graph,
    sender,
    receiver: peerOf(sender),
    capturedAtReceiver: outline.vantages.some((seen) => seen.vantage === vantage && seen.taken_at === peerOf(sender)),
    senderSockets: on(sender),
    receiverSockets: on(peerOf(sender)),
    end_s: outline.end_s,
    bin_s,
  };
}
