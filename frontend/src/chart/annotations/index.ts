import type { Finding } from "../../api/types";
import { duration } from "../../format/units";
import { nearX } from "../frame";
import type { Annotation } from "../paint";
import { SEVERITY_COLORS, translucent } from "../palette";
import { fill } from "../shapes";
import { bufferbloat } from "./bufferbloat";
import { captions } from "./captions";
import { idleReset } from "./idleReset";
import { runaway } from "./runaway";
import { stuckHole } from "./stuckHole";
import { type Annotations, fact, type Subject } from "./subject";

/** Shading nearly all of a view marks nothing out. */
const MOST_SHADED = 0.75;
const MOST_PINS = 4;

/** Rules whose own drawing says it all. */
const DRAWN: Record<string, (subject: Subject) => Annotations> = {
  "sack-hole-stuck": stuckHole,
  "rcvbuf-runaway": runaway,
  "idle-cwnd-reset": idleReset,
  bufferbloat,
};

/** Rules whose evidence is pinned on the graph, and whose other panels need a word. */
const CAPTIONED: Record<string, Annotations> = {
  "zero-window-stall": {
    "receive-buffer": captions({ layer: "Recv-Q", at: "middle", say: (value) => `${value} waits to be read` }),
  },
  "rwnd-limited": {
    flight: captions({
      layer: "Receive window",
      at: "middle",
      say: (value) => `The window allows only ${value} in flight`,
    }),
  },
  "sndbuf-limited": {
    flight: captions({ layer: "In flight", at: "highest", say: (value) => `Never more than ${value} in flight` }),
    "send-buffer": captions({ layer: "Limit (tb)", at: "middle", say: (value) => `The send buffer holds ${value}` }),
  },
  "packet-loss": {
    sequence: captions({
      layer: "Retransmission",
      at: "middle",
      say: () => "Each triangle is data that was sent again",
    }),
  },
  reordering: {
    sequence: captions({
      layer: "Reordered",
      or: "SACK",
      at: "tallest",
      say: () => "Later data arrived before earlier data",
    }),
  },
  "nagle-delayed-ack": {
    sequence: captions({
      layer: "Acknowledged",
      at: "middle",
      say: () => "Each exchange waits once for a delayed ACK",
    }),
  },
};

/** The finding's time, or its worst event's. */
function timeOf(finding: Finding): [number | null, number | null] {
  const { rule, start_s, end_s, cost_s } = finding;
  if (start_s !== null && rule === "idle-flow-dropped") return [start_s - (fact(finding, "idle_s") ?? 0), start_s];
  // It ends with the answer, a round trip after the last SYN.
  if (start_s !== null && cost_s && rule === "syn-unanswered") return [start_s, start_s + cost_s];
  return [fact(finding, "worst_start_s") ?? start_s, fact(finding, "worst_end_s") ?? end_s];
}

/** Shades the finding's time. `words` go on an arrow across it. */
function stretch({ finding }: Subject, words: (length: string) => string | null): Annotation {
  const [start_s, end_s] = timeOf(finding);
  if (start_s === null || end_s === null || end_s <= start_s) return {};
  const color = SEVERITY_COLORS[finding.severity];
  const label = words(duration(end_s - start_s));
  return {
    under(frame) {
      const area = { ...frame.box, left: nearX(frame, start_s), right: nearX(frame, end_s) };
      const share =
        (Math.min(area.right, frame.box.right) - Math.max(area.left, frame.box.left)) /
        (frame.box.right - frame.box.left);
      if (share < MOST_SHADED) fill(frame.ctx, translucent(frame.palette[color], 0.08), area);
    },
    over(frame) {
      if (label) frame.labels.measureAcross(label, frame.x(start_s), frame.x(end_s), frame.labels.clearestRow(), color);
    },
  };
}

/** Rules about one wait, and what to call it. */
const WAITS: Record<string, string> = {
  "syn-stale-ack": "until the SYN that was accepted",
  "syn-unanswered": "of SYNs with no answer",
  "zero-window-stall": "with the window shut",
  "retransmit-blackhole": "of resends with no answer",
  "pmtu-blackhole": "with no full-size segment arriving",
  "idle-flow-dropped": "without a packet",
  "slow-response": "waiting for the answer",
};

/** Writes each piece of evidence on its packet or sample, and each note only once. */
function evidence({ pins }: Subject, kind: "packet" | "sample"): Annotation {
  return {
    over(frame, layers) {
      const said = new Set<string>();
      for (const pin of pins) {
        if (pin.kind !== kind || pin.time_s === null || said.has(pin.note) || said.size === MOST_PINS) continue;
        const sampled = layers.findLast(({ marks }) => marks.of === kind && marks.record.includes(pin.record))?.marks;
        const value = kind === "packet" ? (pin.seq ?? 0) : sampled?.high[sampled.record.indexOf(pin.record)];
        if (value == null) continue;
        frame.labels.callout(pin.note.replaceAll("`", ""), frame.x(pin.time_s), frame.y(value), "slate");
        said.add(pin.note);
      }
    },
  };
}

/** What a finding writes on a panel. Evidence from ss goes on `leading`, the finding's first panel. */
export function findingAnnotations(subject: Subject, panelId: string, leading: boolean): Annotation[] {
  const { rule } = subject.finding;
  if (rule in DRAWN) return [DRAWN[rule](subject)[panelId] ?? {}];
  const named = panelId === "sequence" && rule in WAITS;
  return [
    stretch(subject, (length) => (named ? `${length} ${WAITS[rule]}` : null)),
    CAPTIONED[rule]?.[panelId] ?? {},
    panelId === "sequence" ? evidence(subject, "packet") : {},
    leading && !(rule in CAPTIONED) ? evidence(subject, "sample") : {},
  ];
}
