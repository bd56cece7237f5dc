import { bytes } from "../../format/units";
import type { Layer, Marks } from "../layer";
import { steps } from "../layers/steps";
import type { Scene } from "../panel";

export function packetMarks(rows: { time_s: number[]; record: string[] }, low: Marks["low"], high = low): Marks {
  return { of: "packet", time_s: rows.time_s, record: rows.record, low, high };
}

/** The window that the receiver advertises. */
export function windowLayer({ graph: { acks }, end_s }: Scene, aloof: boolean): Layer {
  return steps(
    { label: "Receive window", color: "amber", glyph: "line", help: "The room that the receiver advertises." },
    packetMarks(acks, acks.min_window_bytes, acks.max_window_bytes),
    { until_s: end_s, aloof, describe: (index) => bytes(acks.min_window_bytes[index] ?? 0) },
  );
}
