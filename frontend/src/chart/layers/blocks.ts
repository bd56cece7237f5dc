import { type Box, type Frame, font, nearX } from "../frame";
import type { Layer, LegendKey } from "../layer";
import { translucent } from "../palette";
import { fill, stripes, text } from "../shapes";

export interface Block {
  start_s: number;
  end_s: number;
  label: string;
  detail?: string;
}

/** Which of a panel's horizontal lanes to draw in. */
export interface Lane {
  index: number;
  of: number;
}

export function laneBox({ box }: Frame, { index, of }: Lane): Box {
  const height = (box.bottom - box.top) / of;
  return { ...box, top: box.top + index * height + 1, bottom: box.top + (index + 1) * height - 1 };
}

/** Stretches of time in a lane, named where there is room. None is narrower than a pixel. */
export function blocks(key: LegendKey, all: Block[], lane: Lane): Layer {
  // Each block has a mark at its start and a gap at its end, so that a reading between blocks is empty.
  const values = all.flatMap(() => [0, null]);
  const time_s = all.flatMap(({ start_s, end_s }) => [start_s, end_s]);
  return {
    key,
    marks: { of: null, time_s, record: [], low: values, high: values },
    holds: true,
    describe: (index) => all[index >> 1].detail ?? all[index >> 1].label,
    draw(frame) {
      const { ctx, palette, range, box } = frame;
      const color = palette[key.color];
      for (const { start_s, end_s, label } of all) {
        if (end_s < range[0] || start_s > range[1]) continue;
        const left = Math.max(box.left, nearX(frame, start_s));
        const area = { ...laneBox(frame, lane), left, right: Math.max(left + 1, nearX(frame, end_s) - 0.5) };
        const width = Math.min(area.right, box.right) - left;
        fill(ctx, translucent(color, width < 4 ? 0.9 : 0.3), area);
        if (key.glyph === "stripes" && width >= 4) stripes(ctx, translucent(color, 0.4), area);
        fill(ctx, color, { ...area, top: area.bottom - 2 });
        ctx.font = font(11, 550);
        if (ctx.measureText(label).width + 10 > width) continue;
        text(ctx, label, left + 5, (area.top + area.bottom) / 2 - 0.5, { color: palette.ink, weight: 550 });
        frame.labels.written.push(label);
      }
    },
  };
}
