import { format, timeFormat, utcFormat } from "d3";
import type { ClockKind } from "../view/graphView";

/** How to write a moment. Without stamps, a moment is the number of an ss dump. */
export interface Clock {
  kind: ClockKind | "dumps";
  origin_s: number;
}

export function moment(time_s: number, clock: Clock, decimals = 6): string {
  if (clock.kind === "dumps") return `dump ${Math.round(time_s) + 1}`;
  if (clock.kind === "relative") return `${format(`,.${decimals}f`)(time_s - clock.origin_s)} s`;
  const [whole, fraction] = time_s.toFixed(decimals).split(".");
  const write = clock.kind === "utc" ? utcFormat : timeFormat;
  return write("%H:%M:%S")(new Date(Number(whole) * 1000)) + (fraction ? `.${fraction}` : "");
}

/** What the axis counts from: the day and the zone, for a wall clock. */
export function clockCaption(time_s: number, clock: Clock): string {
  if (clock.kind === "dumps") return "In order: the input carries no time";
  if (clock.kind === "relative") return "";
  const date = new Date(time_s * 1000);
  return clock.kind === "utc" ? utcFormat("%Y-%m-%d UTC")(date) : timeFormat("%Y-%m-%d UTC%Z")(date);
}

export function dateAndTime(time_s: number): string {
  return new Date(time_s * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "long" });
}

export function day(time_s: number): string {
  return new Date(time_s * 1000).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
