import { greatest, least, range as sequenceOf } from "d3";
import { nearX } from "../frame";
import type { Layer } from "../layer";
import type { Annotation } from "../paint";
import { indicesIn, middle, type Range } from "../range";

/** Words that point at one mark of the layer with this label, and may quote its value. */
interface Caption {
  layer: string;
  /** The layer to use when that one has no marks. */
  or?: string;
  at: "middle" | "highest" | "tallest";
  say(value: string): string;
}

function choose({ marks }: Layer, at: Caption["at"], range: Range): number | undefined {
  const indices = sequenceOf(...indicesIn(marks.time_s, range)).filter((index) => marks.high[index] !== null);
  switch (at) {
    case "middle":
      return least(indices, (index) => Math.abs(marks.time_s[index] - middle(range)));
    case "tallest":
      return greatest(indices, (index) => (marks.high[index] ?? 0) - (marks.low[index] ?? 0));
    case "highest":
      return greatest(indices, (index) => marks.high[index]);
  }
}

export function captions(...all: Caption[]): Annotation {
  return {
    over(frame, layers) {
      const named = (label?: string) => layers.find(({ key }) => key.label === label);
      for (const caption of all) {
        const layer = named(caption.layer) ?? named(caption.or);
        const index = layer && choose(layer, caption.at, frame.range);
        if (!layer || index === undefined) continue;
        const [x, y] = [nearX(frame, layer.marks.time_s[index]), frame.y(layer.marks.high[index] ?? 0)];
        frame.labels.callout(caption.say(layer.describe(index) ?? ""), x, y, layer.key.color);
      }
    },
  };
}
