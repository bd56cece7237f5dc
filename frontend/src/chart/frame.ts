import type { ScaleContinuousNumeric } from "d3";
import type { Labels } from "./labels";
import type { Palette } from "./palette";
import type { Range } from "./range";

export type Scale = ScaleContinuousNumeric<number, number>;

export interface Box {
  left: number;
  right: number;
  top: number;
  bottom: number;
}

/** Where data lands on a canvas, in CSS pixels. */
export interface Geometry {
  box: Box;
  range: Range;
  x: Scale;
  y: Scale;
}

export interface Surface {
  ctx: CanvasRenderingContext2D;
  width: number;
  height: number;
  palette: Palette;
}

export interface Frame extends Geometry, Surface {
  labels: Labels;
}

/** Paints a canvas, and returns what it wrote there, for readers who cannot see it. */
export type Painter = (surface: Surface) => string[];

const NARROW_PIXELS = 520;
export const isNarrow = (width: number) => width < NARROW_PIXELS;

/** The same in every panel, so that they share one time axis. */
export function plotEdges(width: number): Range {
  return isNarrow(width) ? [58, width - 8] : [78, width - 16];
}

export const font = (pixels: number, weight = 400) => `${weight} ${pixels}px Inter, system-ui, sans-serif`;
/** A canvas does not paint itself again when its font arrives, so the pages wait for it. */
export const loadFont = () => Promise.allSettled([document.fonts.load(font(12))]);

/** Canvas misdraws far-off coordinates, and dashes along them take long, so deep zooms are cut near the box. */
export const nearX = ({ box, x }: Geometry, time_s: number) => clamp(x(time_s), box.left - 20, box.right + 20);
export const nearY = ({ box, y }: Geometry, value: number) => clamp(y(value), box.top - 20, box.bottom + 20);
export const clamp = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);

/** Marks on the edge of the plot stay whole. */
const BLEED_PIXELS = 5;

export function clipped({ ctx, box }: Frame, draw: () => void): void {
  ctx.save();
  ctx.beginPath();
  ctx.rect(box.left, box.top - BLEED_PIXELS, box.right - box.left, box.bottom - box.top + 2 * BLEED_PIXELS);
  ctx.clip();
  draw();
  ctx.restore();
}
