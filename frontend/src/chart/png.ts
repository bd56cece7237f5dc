import type { Palette } from "./palette";
import { text } from "./shapes";

const HEADING_PIXELS = 38;
const TITLE_PIXELS = 24;

/** Stacks the canvases under an element into one image, each under the title and legend that the page shows. */
export function graphAsPng(root: HTMLElement, heading: string, palette: Palette): Promise<Blob | null> {
  const parts = [...root.querySelectorAll("canvas")].map((canvas) => ({ canvas, panel: canvas.closest(".panel") }));
  const image = document.createElement("canvas");
  const ctx = image.getContext("2d");
  if (!ctx || parts.length === 0) return Promise.resolve(null);
  const heights = parts.map(({ canvas, panel }) => canvas.clientHeight + (panel ? TITLE_PIXELS : 0));
  image.width = Math.max(...parts.map(({ canvas }) => canvas.width));
  image.height = heights.reduce((sum, height) => sum + height, HEADING_PIXELS) * devicePixelRatio;
  ctx.fillStyle = palette.paper;
  ctx.fillRect(0, 0, image.width, image.height);
  ctx.scale(devicePixelRatio, devicePixelRatio);
  text(ctx, heading, 14, HEADING_PIXELS / 2, { color: palette.ink, size: 14, weight: 650 });
  let top = HEADING_PIXELS;
  parts.forEach(({ canvas, panel }, index) => {
    let left = 14;
    for (const item of panel?.querySelectorAll(".panel-title, .legend-key") ?? []) {
      const glyph = item.querySelector("svg");
      const words = glyph ? `■ ${item.textContent}` : (item.textContent ?? "");
      const color = glyph ? getComputedStyle(glyph).color : palette.ink;
      text(ctx, words, left, top + TITLE_PIXELS / 2, { color, size: 12, weight: glyph ? 500 : 650 });
      left += ctx.measureText(words).width + 14;
    }
    top += heights[index];
    ctx.drawImage(canvas, 0, top - canvas.clientHeight, canvas.clientWidth, canvas.clientHeight);
  });
  return new Promise((resolve) => image.toBlob(resolve, "image/png"));
}
