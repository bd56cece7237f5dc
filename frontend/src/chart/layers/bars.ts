import { eachMark, type Layer, type LegendKey, type Marks } from "../layer";
import { stroke } from "../shapes";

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
      stroke(ctx, palette[key.color], width, [], () =>
        eachMark(frame, marks, (x, top, bottom) => {
          ctx.moveTo(x, bottom);
          ctx.lineTo(x, Math.min(top, bottom - SHORTEST_PIXELS));
          if (bottom - top < CAPPED_FROM_PIXELS) return;
          for (const y of [top, bottom]) {
            ctx.moveTo(x - 2.5, y);
            ctx.lineTo(x + 2.5, y);
          }
        }),
      );
    },
  };
}
