import type { Finding } from "../../api/types";
import { count, duration } from "../../format/units";
import { nearX } from "../frame";
import { translucent } from "../palette";
import { contains } from "../range";
import { fill, marker } from "../shapes";
import { type Annotations, fact, type Subject } from "./subject";

export type Restart = Record<
  | "start_s"
  | "end_s"
  | "bytes"
  | "pause_s"
  | "cwnd_before"
  | "cwnd_after"
  | "round_trips"
  | "warm_round_trips"
  | "lost_s",
  number | null
>;

export const restartsOf = (finding: Finding) => (finding.facts.restarts ?? []) as Restart[];

/** The wire only shows how much of a window was used. The finding's text has the kernel's figures, if ss gave any. */
export const asStated = (finding: Finding, restart: Restart): Restart => ({
  ...restart,
  cwnd_before: fact(finding, "cwnd_before") ?? restart.cwnd_before,
  cwnd_after: fact(finding, "cwnd_after") ?? restart.cwnd_after,
});

export function idleReset({ finding }: Subject): Annotations {
  const restarts = restartsOf(finding).flatMap(({ start_s, ...rest }) => (start_s ? [{ start_s, ...rest }] : []));
  return {
    sequence: {
      under(frame) {
        for (const { start_s, end_s } of restarts) {
          const area = { ...frame.box, left: nearX(frame, start_s), right: nearX(frame, end_s ?? start_s) };
          fill(frame.ctx, translucent(frame.palette.red, 0.12), area);
        }
      },
      over(frame) {
        const restart = restarts.find(({ start_s }) => contains(frame.range, start_s));
        if (!restart?.pause_s) return;
        const [from, to] = [frame.x(restart.start_s - restart.pause_s), frame.x(restart.start_s)];
        frame.labels.measureAcross(`${duration(restart.pause_s)} pause`, from, to, frame.box.top + 24, "muted");
        const lost = restart.lost_s ? `: ${duration(restart.lost_s)} lost` : "";
        frame.labels.callout(`Slow start again${lost}`, to + 3, frame.box.bottom - 24, "red");
      },
    },
    flight: {
      over(frame) {
        const mss = fact(finding, "mss");
        let said = false;
        for (const restart of restarts) {
          const { start_s } = restart;
          const { cwnd_before, cwnd_after } = said ? restart : asStated(finding, restart);
          if (!mss || !cwnd_after || !contains(frame.range, start_s)) continue;
          const [x, y] = [frame.x(start_s), frame.y(cwnd_after * mss)];
          marker(frame.ctx, "ring", frame.palette.red, x, y, 70);
          const before = cwnd_before ? `${count(cwnd_before)} ` : "";
          if (!said) frame.labels.callout(`cwnd ${before}→ ${count(cwnd_after)}, with no loss`, x, y, "red");
          said = true;
        }
      },
    },
  };
}
