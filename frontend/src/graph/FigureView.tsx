import { type MouseEvent, useRef } from "react";
import type { Selected } from "../api/types";
import type { Figure } from "../chart/figures/figure";
import { Canvas } from "../ui/Canvas";
import { useSize } from "../ui/hooks";
import { Legend } from "./Legend";

export function FigureView({ figure, onSelect }: { figure: Figure; onSelect?(selected: Selected): void }) {
  const ref = useRef<HTMLDivElement>(null);
  const { width } = useSize(ref);
  function click({ nativeEvent }: MouseEvent) {
    const record = figure.recordAt?.(nativeEvent.offsetY, width);
    if (record) onSelect?.(record);
  }
  return (
    <div className="panel figure">
      <div className="panel-head">
        <span className="panel-title">{figure.title}</span>
        <Legend keys={figure.legend} />
      </div>
      {/* biome-ignore lint/a11y: the evidence links select the same packets */}
      <div ref={ref} className={figure.recordAt && onSelect ? "pickable" : undefined} onClick={click}>
        <Canvas label={figure.title} width={width} height={figure.height(width)} paint={figure.paint} />
      </div>
    </div>
  );
}
