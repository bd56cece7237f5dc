import type { Finding, Packet, Pin, Rung } from "../../api/types";
import { bytes, duration, plural } from "../../format/units";
import { endpoint, flagNames } from "../../format/words";
import { font, isNarrow, type Surface } from "../frame";
import { type Color, translucent } from "../palette";
import { arrowhead, DASHES, fill, line, text, wrap } from "../shapes";
import type { Figure } from "./figure";

const HEAD_PIXELS = 42;
/** A gap is the wait when it is this share of the longest one or more. */
const WAIT_SHARE = 0.2;
const MOST_WAITS = 3;

type Row =
  | { is: "packet"; rung: Rung; note?: string }
  | { is: "wait"; seconds: number }
  | { is: "remark"; words: string; heading?: boolean };

/** The ladder from top to bottom: packets, with the waits and the omissions between them. */
export function ladderRows(rungs: Rung[], pins: Pin[]): Row[] {
  const gaps = rungs.map((rung, index) => {
    const before = rungs[index - 1];
    return !before || before.earlier || rung.skipped_before > 0 ? 0 : rung.packet.time_s - before.packet.time_s;
  });
  const longest = gaps.toSorted((a, b) => b - a);
  const shortestWait = Math.max(longest[0] * WAIT_SHARE, longest[MOST_WAITS - 1] ?? 0, 0.001);
  return rungs.flatMap((rung, index) => {
    const rows: Row[] = [];
    const before = rungs[index - 1];
    if (rung.earlier && !before) rows.push({ is: "remark", heading: true, words: "The earlier connection ends" });
    if (!rung.earlier && before?.earlier) {
      const later = duration(rung.packet.time_s - before.packet.time_s);
      rows.push({ is: "remark", heading: true, words: `Same ports, ${later} later` });
    }
    if (rung.skipped_before > 0) rows.push({ is: "remark", words: `⋯ ${plural(rung.skipped_before, "packet")} ⋯` });
    if (gaps[index] >= shortestWait) rows.push({ is: "wait", seconds: gaps[index] });
    const note = pins.find(({ kind, record }) => kind === "packet" && record === rung.packet.record)?.note;
    return [...rows, { is: "packet", rung, note: note?.replaceAll("`", "") }];
  });
}

function nameOf({ flags, payload_bytes, kind, resent }: Packet): string {
  const control = flagNames(flags).filter((name) => ["SYN", "FIN", "RST", "ACK"].includes(name));
  const named = control.includes("SYN") || control.length === 1 ? control : control.filter((name) => name !== "ACK");
  const what =
    payload_bytes > 0 ? [bytes(payload_bytes), ...named.filter((name) => name !== "ACK")] : [named.join("-")];
  if (kind === "stale-ack") return "ACK of the old connection";
  if (kind === "zero-window" || kind === "keepalive" || kind === "window-probe") return kind.replace("-", " ");
  return what.join(" + ") + (resent ? " again" : "");
}

function colorOf({ packet, earlier }: Rung): Color {
  if (earlier) return "grey";
  if (packet.kind === "rst" || packet.kind === "stale-ack" || packet.kind === "retransmission") return "red";
  return packet.kind === "syn" || packet.kind === "fin" ? "blue" : "slate";
}

function heightOf(row: Row, width: number): number {
  if (row.is === "packet") return row.note && isNarrow(width) ? 56 : row.rung.earlier ? 23 : 28;
  return row.is === "wait" ? 44 : 24;
}

function lifelines(width: number): [number, number] {
  return isNarrow(width) ? [72, width - 22] : [120, Math.min(470, width * 0.56)];
}

function drawPacket(surface: Surface, { rung, note }: Row & { is: "packet" }, top: number, origin_s: number): string {
  const { ctx, palette, width } = surface;
  const [client, server] = lifelines(width);
  const [from, to] = rung.packet.sender === "client" ? [client, server] : [server, client];
  const color = palette[colorOf(rung)];
  const y = top + (rung.earlier ? 17 : 20);
  const name = nameOf(rung.packet);
  line(ctx, color, [from, y - 2], [to, y + 2], note ? 2 : 1.2);
  arrowhead(ctx, color, to, y + 2, Math.atan2(4, to - from));
  const style = { color: rung.earlier ? palette.muted : color, size: 12, weight: rung.earlier ? 400 : 600 };
  text(ctx, name, (client + server) / 2, y - 9, { ...style, align: "center" });
  text(ctx, duration(rung.packet.time_s - origin_s), client - 10, y, { color: palette.muted, align: "right" });
  if (!note) return name;
  ctx.font = font(12);
  const [left, room] = isNarrow(width) ? [client + 8, server - client - 16] : [server + 14, width - server - 24];
  const lines = wrap(ctx, note, room).slice(0, 2);
  const first = isNarrow(width) ? y + 14 : y - (lines.length - 1) * 6.5;
  lines.forEach((words, index) => {
    text(ctx, words, left, first + index * 13, { color: palette.ink, size: 12 });
  });
  return `${name}: ${note}`;
}

function drawBetween(surface: Surface, row: Exclude<Row, { is: "packet" }>, top: number, bottom: number): string {
  const { ctx, palette, width } = surface;
  const [left, right] = lifelines(width);
  const [x, y] = [(left + right) / 2, (top + bottom) / 2 + 2];
  if (row.is === "remark") {
    if (row.heading) line(ctx, palette.rule, [8, top + 3.5], [width - 8, top + 3.5], 1, DASHES);
    text(ctx, row.words, x, y + 1, { color: palette.muted, align: "center", weight: row.heading ? 600 : 400 });
    return row.words;
  }
  const words = `${duration(row.seconds)} wait`;
  fill(ctx, translucent(palette.amber, 0.18), { left, right, top: top + 3, bottom: bottom + 1 });
  line(ctx, palette.amber, [left + 16, top + 8], [left + 16, bottom - 4], 1.5);
  arrowhead(ctx, palette.amber, left + 16, top + 4, -Math.PI / 2);
  arrowhead(ctx, palette.amber, left + 16, bottom, Math.PI / 2);
  text(ctx, words, x, y, { color: palette.ink, align: "center", size: 14, weight: 650 });
  return words;
}

/** Packets as arrows between the two ends, in order. Waits are marked, not drawn to scale. */
export function ladderFigure(finding: Finding, rungs: Rung[], pins: Pin[], origin_s: number): Figure {
  const rows = ladderRows(rungs, pins);
  const topOf = (index: number, width: number) =>
    rows.slice(0, index).reduce((top, row) => top + heightOf(row, width), HEAD_PIXELS);
  return {
    title: "Packet by packet",
    legend: [],
    height: (width) => topOf(rows.length, width) + 12,
    recordAt(y, width) {
      const row = rows.findLast((_, index) => topOf(index, width) <= y);
      return row?.is === "packet" && !row.rung.earlier ? { kind: "packet", record: row.rung.packet.record } : null;
    },
    paint(surface) {
      const { ctx, palette, width, height } = surface;
      (["client", "server"] as const).forEach((side, index) => {
        const x = lifelines(width)[index];
        const align = isNarrow(width) && side === "server" ? "right" : "center";
        const at = align === "right" ? x + 14 : x;
        text(ctx, side, at, 11, { color: palette.ink, align, size: 12, weight: 650 });
        text(ctx, endpoint(finding[side]), at, 26, { color: palette.muted, align });
        line(ctx, palette.rule, [x, HEAD_PIXELS - 4], [x, height - 4], 2);
      });
      return rows.map((row, index) => {
        const top = topOf(index, width);
        if (row.is === "packet") return drawPacket(surface, row, top, origin_s);
        return drawBetween(surface, row, top, top + heightOf(row, width));
      });
    },
  };
}
