import { bisectRight } from "d3";
import type { Selected } from "../api/types";
import { type Frame, type Geometry, nearX, nearY } from "./frame";
import type { Color } from "./palette";
import { indicesIn, type Range } from "./range";
import type { Shape } from "./shapes";

/** Solid is measured on the wire, dots are ss samples, and dashes are worked out from either. */
export type Glyph = Shape | "bar" | "line" | "dots" | "dashes" | "area" | "block" | "stripes";

export interface LegendKey {
  label: string;
  help: string;
  color: Color;
  glyph: Glyph;
}

/** Parallel arrays in time order. A mark reaches from `low` to `high`; a null value is a gap. */
export interface Marks {
  of: Selected["kind"] | null;
  time_s: number[];
  record: string[];
  low: (number | null)[];
  high: (number | null)[];
}

export interface Layer {
  key: LegendKey;
  marks: Marks;
  /** Each value lasts until the next mark. */
  holds?: boolean;
  /** The axis stretches for this layer only a little, since it can be far from the rest. */
  aloof?: boolean;
  describe(index: number): string | null;
  draw(frame: Frame): void;
}

export const hasMarks = ({ marks }: Layer) => marks.high.some((value) => value !== null);

export function extentOf({ marks, holds }: Layer, range: Range): Range | null {
  const [first, end] = indicesIn(marks.time_s, range);
  let [low, high] = [Infinity, -Infinity];
  for (let index = holds ? Math.max(0, first - 1) : first; index < end; index++) {
    low = Math.min(low, marks.low[index] ?? Infinity);
    high = Math.max(high, marks.high[index] ?? -Infinity);
  }
  return low <= high ? [low, high] : null;
}

/** Calls back with the pixels of each mark in view. */
export function eachMark(
  geometry: Geometry,
  marks: Marks,
  visit: (x: number, top: number, bottom: number, index: number) => void,
): void {
  const [first, end] = indicesIn(marks.time_s, geometry.range, 1);
  for (let index = first; index < end; index++) {
    const [low, high] = [marks.low[index], marks.high[index]];
    if (low === null || high === null) continue;
    visit(nearX(geometry, marks.time_s[index]), nearY(geometry, high), nearY(geometry, low), index);
  }
}

export interface Hit {
  layer: Layer;
  index: number;
  x: number;
  y: number;
}

const REACH_PIXELS = 12;

/** The packet or sample nearest to a point. Of two as near, the one drawn on top. */
export function markNear(layers: Layer[], geometry: Geometry, pointX: number, pointY: number): Hit | null {
  let best: Hit | null = null;
  let bestDistance = REACH_PIXELS;
  for (const layer of layers.filter(({ marks }) => marks.of)) {
    eachMark(geometry, layer.marks, (x, top, bottom, index) => {
      const y = Math.min(Math.max(pointY, top), bottom);
      const distance = Math.hypot(x - pointX, y - pointY);
      if (distance > bestDistance) return;
      best = { layer, index, x, y };
      bestDistance = distance;
    });
  }
  return best;
}

/** What a lasting layer says at a moment. */
export function readingAt(layer: Layer, time_s: number): string | null {
  const index = bisectRight(layer.marks.time_s, time_s) - 1;
  return layer.holds && index >= 0 && layer.marks.high[index] !== null ? layer.describe(index) : null;
}
