import type { Graph } from "../../api/types";
import type { Marks } from "../layer";
import type { Values } from "../layers/samples";

/** Combines two ss fields sample by sample. */
export function zip(a: Values, b: Values, combine: (a: number, b: number) => number): Values {
  return a.map((value, index) => {
    const other = b[index];
    return value === null || other === null ? null : combine(value, other);
  });
}

/** How fast a counter of bytes grew since the sample before. */
export function bitsPerSecond(times: number[], counter: Values): Values {
  return counter.map((value, index) => {
    const before = counter[index - 1] ?? null;
    const elapsed = times[index] - times[index - 1];
    return value === null || before === null || elapsed <= 0 ? null : (Math.max(0, value - before) * 8) / elapsed;
  });
}

/** Bits per second in bins of fixed width, with a zero where a silence begins. */
export function binnedRate(times: number[], sizes: number[], bin_s: number): Marks {
  const bins = new Map<number, number>();
  times.forEach((time, index) => {
    if (sizes[index] <= 0) return;
    const bin = Math.floor(time / bin_s);
    bins.set(bin, (bins.get(bin) ?? 0) + sizes[index]).set(bin + 1, bins.get(bin + 1) ?? 0);
  });
  const rates = [...bins.values()].map((size) => (size * 8) / bin_s);
  return { of: null, time_s: [...bins.keys()].map((bin) => bin * bin_s), record: [], low: rates, high: rates };
}

/** Bytes in flight: raised by each segment, and lowered by each ACK. */
export function flight({ segments, acks }: Graph): Marks {
  const values: number[] = [];
  const marks: Marks = { of: "packet", time_s: [], record: [], low: values, high: values };
  let [segment, ack, highest] = [0, 0, 0];
  while (segment < segments.time_s.length || ack < acks.time_s.length) {
    if ((segments.time_s[segment] ?? Infinity) <= (acks.time_s[ack] ?? Infinity)) {
      highest = Math.max(highest, segments.end_seq[segment]);
      marks.time_s.push(segments.time_s[segment]);
      marks.record.push(segments.record[segment]);
      values.push(segments.in_flight_bytes[segment] ?? 0);
      segment++;
    } else {
      if (values.length > 0) {
        marks.time_s.push(acks.time_s[ack]);
        marks.record.push(acks.record[ack]);
        values.push(Math.max(0, Math.min(values[values.length - 1], highest - acks.ack[ack])));
      }
      ack++;
    }
  }
  return marks;
}
