import { range } from "d3";
import type { Graph, PacketKind } from "../../api/types";
import { bytes, count } from "../../format/units";
import { eachMark, type Layer, type LegendKey, type Marks } from "../layer";
import { line, marker, type Shape, text } from "../shapes";

type EventKey = LegendKey & { glyph: Shape; tag?: string };

const KEYS: Partial<Record<PacketKind, EventKey>> = {
  keepalive: { label: "Keepalive", glyph: "ring", color: "grey", help: "A probe of an idle connection." },
  "window-probe": {
    label: "Window probe",
    glyph: "ring",
    color: "amber",
    help: "The sender asks whether a shut window has opened.",
  },
  reordered: {
    label: "Reordered",
    glyph: "diamond",
    color: "sky",
    help: "Arrived after later data, without having been sent again.",
  },
  "zero-window": {
    label: "Zero window",
    glyph: "square",
    color: "amber",
    help: "The receiver has no room: its application is not reading.",
  },
  retransmission: {
    label: "Retransmission",
    glyph: "triangle",
    color: "red",
    help: "Data sent again, because the sender took it for lost.",
  },
  "stale-ack": {
    label: "Stale ACK",
    tag: "old ACK",
    glyph: "diamond",
    color: "red",
    help: "Its numbers belong to an earlier connection on the same ports, so it is drawn at the bottom.",
  },
  syn: { label: "SYN", tag: "SYN", glyph: "circle", color: "blue", help: "Opens the connection." },
  fin: { label: "FIN", tag: "FIN", glyph: "ring", color: "blue", help: "One end has no more to send." },
  rst: { label: "RST", tag: "RST", glyph: "cross", color: "red", help: "One end, or a box between, aborts." },
};

const TAG_SPACING_PIXELS = 34;

/** One layer for each kind of remarkable packet. */
export function eventLayers({ events }: Graph): Layer[] {
  return Object.entries(KEYS).map(([kind, key]) => {
    const rows = range(events.kind.length).filter((row) => events.kind[row] === kind);
    const marks: Marks = {
      of: "packet",
      time_s: rows.map((row) => events.time_s[row]),
      record: rows.map((row) => events.record[row]),
      low: rows.map((row) => events.seq[row] ?? 0),
      high: rows.map((row) => events.end_seq[row] ?? 0),
    };
    return {
      key,
      marks,
      aloof: rows.every((row) => events.seq[row] === null),
      describe(index) {
        const row = rows[index];
        const size = (events.end_seq[row] ?? 0) - (events.seq[row] ?? 0);
        const what = size > 0 ? `${bytes(size)} at ${count(events.seq[row] ?? 0)} ` : "";
        const several = events.packets[row] > 1 ? `, ${count(events.packets[row])} packets` : "";
        return `${what}from the ${events.from_sender[row] ? "sender" : "receiver"}${several}`;
      },
      draw(frame) {
        const { ctx, palette, labels, box } = frame;
        const color = palette[key.color];
        let lastTag = -Infinity;
        eachMark(frame, marks, (x, top, bottom) => {
          line(ctx, color, [x, top], [x, bottom], 2);
          marker(ctx, key.glyph, color, x, top, key.tag ? 50 : 36);
          if (!key.tag || x - lastTag < TAG_SPACING_PIXELS || top < box.top || top > box.bottom) return;
          const y = top + (key.color === "red" ? -23 : -12);
          text(ctx, key.tag, x, y < box.top ? top + 13 : y, { color, align: "center", size: 10, weight: 650 });
          labels.avoid({ left: x - 16, right: x + 16, top: y - 6, bottom: y + 6 });
          lastTag = x;
        });
      },
    };
  });
}
