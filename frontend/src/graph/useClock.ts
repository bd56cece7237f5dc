import { useMemo } from "react";
import type { Outline } from "../api/types";
import type { Clock } from "../format/time";
import type { GraphView } from "../view/graphView";

export function useClock(outline: Outline, { clock }: GraphView): Clock {
  return useMemo(() => ({ kind: outline.has_clock ? clock : "dumps", origin_s: outline.start_s }), [outline, clock]);
}
