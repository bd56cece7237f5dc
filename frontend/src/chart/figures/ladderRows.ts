import type { Finding, Packet, Pin, Rung } from "../../api/types";
import { duration, plural } from "../../format/units";
import { flagNames, peerOf } from "../../format/words";
import { fact } from "../annotations/subject";
import { ROUNDING_S } from "../range";

/** A gap is a wait when it is this share of the longest one or more. */
const WAIT_SHARE = 0.1;

/** Their gaps are ordinary round trips. */
const RULES_WITHOUT_WAITS = ["connection-refused", "connection-reset"];
const RULES_OF_SILENCE = ["syn-unanswered", "pmtu-blackhole", "idle-flow-dropped"];

/** What the longest wait was for. */
const AWAITED: Partial<Record<string, string>> = {
  "nagle-delayed-ack": " for the delayed ACK",
  "slow-response": " for the application",
  "syn-stale-ack": " for the next SYN",
};

export type Row =
  | { is: "packet"; rung: Rung; unanswered: boolean; note?: string }
  | { is: "wait"; words: string }
  | { is: "remark"; words: string; heading?: boolean };

/** The wait before each rung, and last the one after them all. Only the finding's own time counts. */
function waits({ rule, start_s, end_s }: Finding, rungs: Rung[], pins: Pin[]): number[] {
  const from_s = rule === "idle-flow-dropped" ? -Infinity : (start_s ?? -Infinity);
  const gaps = rungs.map(({ packet, skipped_before }, index) => {
    const before = rungs[index - 1];
    if (!before || before.earlier || skipped_before > 0 || RULES_WITHOUT_WAITS.includes(rule)) return 0;
    // Its other gaps are round trips, which may be as long.
    if (rule === "nagle-delayed-ack" && !pins.some(({ record }) => record === before.packet.record)) return 0;
    const during = packet.time_s > from_s + ROUNDING_S && before.packet.time_s < (end_s ?? Infinity) - ROUNDING_S;
    return during ? packet.time_s - before.packet.time_s : 0;
  });
  const final = rungs[rungs.length - 1];
  gaps.push(final.last && end_s !== null ? end_s - final.packet.time_s : 0);
  const shortest = Math.max(Math.max(...gaps) * WAIT_SHARE, 0.001);
  return gaps.map((gap) => (gap >= shortest ? gap : 0));
}

/** It was sent again later, or it is a resend or too large for the path, and nothing after it acknowledges it. */
function isUnanswered(finding: Finding, { packet }: Rung, later: Rung[]): boolean {
  const length = packet.payload_bytes + Number(flagNames(packet.flags).includes("SYN"));
  const own = later.filter((rung) => rung.packet.sender === packet.sender);
  const answers = later.filter((rung) => rung.packet.sender !== packet.sender);
  if (length === 0) return false;
  if (own.some((rung) => rung.packet.resent && rung.packet.seq === packet.seq)) return true;
  const doomed = packet.resent || packet.payload_bytes >= (fact(finding, "lost_segment_bytes") ?? Infinity);
  return doomed && !answers.some((rung) => (rung.packet.ack ?? 0) >= packet.seq + length);
}

/** Words for the packet that is the fault, where its evidence gives only its name. */
function meaningOf(finding: Finding, { kind, sender }: Packet): string | undefined {
  const { rule, owner, facts } = finding;
  if (kind === "fin" && rule === "close-wait-leak" && sender !== owner) {
    return `the ${sender} closes, and the ${peerOf(sender)} does not`;
  }
  if (kind !== "rst") return undefined;
  if (rule === "connection-refused") return "refused: no listener, or a firewall";
  if (facts.from_middlebox) return `TTL ${facts.ttl}, not the ${sender}'s ${facts.usual_ttl}: sent from the path`;
  if (rule === "connection-reset") return `the ${sender} aborts`;
  return rule === "idle-flow-dropped" ? "the connection is no longer known" : undefined;
}

/** The ladder from top to bottom: packets, with the waits and the omissions between them. */
export function ladderRows(finding: Finding, rungs: Rung[], pins: Pin[]): Row[] {
  const gaps = waits(finding, rungs, pins);
  const rows: Row[] = [];
  rungs.forEach((rung, index) => {
    const before = rungs[index - 1];
    if (rung.earlier && !before)
      rows.push({ is: "remark", heading: true, words: "The last of the earlier connection" });
    if (!rung.earlier && before?.earlier) {
      const later_s = rung.packet.time_s - before.packet.time_s;
      rows.push({
        is: "remark",
        heading: true,
        words: later_s > 0 ? `Same ports, ${duration(later_s)} later` : "Same ports again",
      });
    }
    if (rung.skipped_before > 0) rows.push({ is: "remark", words: `… ${plural(rung.skipped_before, "packet")} …` });
    const idle = rung.packet.time_s <= (finding.start_s ?? -Infinity) + ROUNDING_S;
    const awaited = gaps[index] === Math.max(...gaps) ? (AWAITED[finding.rule] ?? "") : "";
    if (gaps[index]) rows.push({ is: "wait", words: `${duration(gaps[index])} ${idle ? "idle" : `wait${awaited}`}` });
    const note =
      meaningOf(finding, rung.packet) ??
      pins.find(({ kind, record }) => kind === "packet" && record === rung.packet.record)?.note;
    const unanswered = RULES_OF_SILENCE.includes(finding.rule) && isUnanswered(finding, rung, rungs.slice(index + 1));
    rows.push({ is: "packet", rung, unanswered, note: note?.replaceAll("`", "") });
  });
  if (gaps[rungs.length]) rows.push({ is: "wait", words: `${duration(gaps[rungs.length])}, and nothing more` });
  return rows;
}
