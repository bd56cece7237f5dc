import type { Picture, Plot } from "../../api/types";
import { burstsFigure } from "./bursts";
import { censusFigure } from "./census";
import type { Figure } from "./figure";
import { ladderFigure } from "./ladder";
import { snapshotFigure } from "./snapshot";

/** Whether all that was seen is one ss sample, which leaves nothing to draw over time. */
export function isSnapshot({ outline }: Plot): boolean {
  return outline.vantages.length === 0 && outline.sockets.every(({ samples }) => samples === 1);
}

/** A finding's own figure, if it has one. */
export function figureOf({ finding, plot, census }: Picture): Figure | null {
  if (census) return censusFigure(census);
  if (!plot) return null;
  const socket = plot.graph.sockets.find(({ side }) => side === finding.owner) ?? plot.graph.sockets[0];
  if (isSnapshot(plot) && socket) return snapshotFigure(finding, socket);
  if (plot.ladder.length > 0) return ladderFigure(finding, plot.ladder, plot.pins, plot.outline.start_s);
  return burstsFigure(finding, plot.bursts);
}
