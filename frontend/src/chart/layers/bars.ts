import { eachMark, type Layer, type LegendKey, type Marks } from "../layer";

const SHORTEST_PIXELS = 2.5;
const CAPPED_FROM_PIXELS = 7;

/** A vertical bar for each range of bytes, as tcptrace draws segments and SACK blocks. */
export function bars(key: Omit<LegendKey, "glyph">, marks: Marks, describe: Layer["describe"], width = 1.5): Layer {
  return {
    key: { ...key, glyph: "bar" },
    marks,
    describe,
    draw(frame) {
      const { ctx, palette } = frame;
      // Thousands of rectangles fill many times faster than one path of as many lines.
      ctx.fillStyle = palette[key.color];
      eachMark(frame, marks, (x, top, bottom) => {
        ctx.fillRect(x - width / 2, bottom, width, -Math.max(bottom - top, SHORTEST_PIXELS));
        if (bottom - top < CAPPED_FROM_PIXELS) return;
        for (const y of [top, bottom]) ctx.fillRect(x - 2.5, y - width / 2, 5, width);
      });
    },
  };
}
