import type { Finding, Picture, Plot } from "../../api/types";
import { burstsFigure } from "./bursts";
import { censusFigure } from "./census";
import type { Figure } from "./figure";
import { ladderFigure } from "./ladder";
import { snapshotFigure } from "./snapshot";

/** Whether there is nothing to draw over time: one ss sample, or packets with no stamps. */
export function isSnapshot({ outline, ladder }: Plot): boolean {
  if (!outline.has_clock && ladder.length > 0) return true;
  return outline.vantages.length === 0 && outline.sockets.every(({ samples }) => samples === 1);
}

function plotFigure(finding: Finding, plot: Plot): Figure | null {
  const socket = plot.graph.sockets.find(({ side }) => side === finding.owner) ?? plot.graph.sockets[0];
  if (plot.ladder.length > 0) return ladderFigure(finding, plot.ladder, plot.pins, plot.outline);
  if (isSnapshot(plot) && socket) return finding.connection ? snapshotFigure(finding, socket) : null;
  return burstsFigure(finding, plot.bursts);
}

/** A finding's own figures, which go above its panels. */
export function figuresOf({ finding, plot, census }: Picture): Figure[] {
  // Where there is a count, it is the fault, and the connection only an example.
  return [census && censusFigure(census), plot && plotFigure(finding, plot)].filter((figure) => figure !== null);
}
