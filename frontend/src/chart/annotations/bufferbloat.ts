import { WRITE } from "../axes";
import { DASHES, line } from "../shapes";
import { captions } from "./captions";
import { type Annotations, fact, type Subject } from "./subject";

/** The round trip of the empty path as a floor. All that stands above it was spent in a queue. */
export function bufferbloat({ finding }: Subject): Annotations {
  const empty_ms = fact(finding, "rtt_min_ms") ?? 0;
  const peak = captions({
    layer: "From packets",
    or: "Kernel's",
    at: "highest",
    say: (value) => `${value} behind a full queue`,
  });
  return {
    rtt: {
      under({ ctx, palette, box, y }) {
        line(ctx, palette.green, [box.left, y(empty_ms)], [box.right, y(empty_ms)], 1.5, DASHES);
      },
      over(frame, layers) {
        const { labels, box, y } = frame;
        peak.over?.(frame, layers);
        const words = `${WRITE.ms(empty_ms)} on the empty path; the rest is queue`;
        labels.callout(words, (box.left + box.right) / 2, y(empty_ms), "green");
      },
    },
    flight: captions({ layer: "In flight", at: "highest", say: () => "The delay follows the sender's own flight" }),
  };
}
