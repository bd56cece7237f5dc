import { hashKey, keepPreviousData, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { type Subject, subjectOf, tileQuery } from "../api/charts";
import { useIncident } from "../api/incident";
import type { Graph, Outline } from "../api/types";
import { sceneOf } from "../chart/panel";
import { type Range, slice, span } from "../chart/range";
import { combine, suffices } from "../chart/tiles";
import { useSettled } from "../ui/hooks";
import { type GraphView, wholeOf } from "../view/graphView";

const SETTLE_MS = 90;
/** A tile reaches this far past each side of the view, so that a short pan needs no other. */
const OVERSCAN = 0.2;
const BINS_PER_VIEW = 160;
const KEPT_MS = 30_000;

/** Tiles that came with the page, and the view that they were made for. */
export interface Seed {
  view: GraphView;
  tiles: Graph[];
}

function useTile(subject: Subject, range: Range | null, enabled: boolean) {
  const query = tileQuery(useIncident(), subject, range);
  const { data, isFetching, error } = useQuery({
    ...query,
    enabled,
    placeholderData: keepPreviousData,
    gcTime: KEPT_MS,
  });
  const fits = data && hashKey([data.subject]) === hashKey([subject]);
  return { tile: fits ? data.graph : undefined, isFetching, error };
}

/**
 * The data for a view. What is already here is drawn at once, however coarse, and a sharper tile is asked for
 * when the view comes to rest. So no gesture waits for the server.
 */
export function useScene(outline: Outline, view: GraphView, seed: Seed | null) {
  const { offline } = useIncident();
  const { direction, vantage } = view;
  const subject = subjectOf(outline, view);
  const whole = wholeOf(outline);
  const fitsSeed = seed?.view.direction === direction && seed.view.vantage === vantage && subject.fields.length === 0;
  const seeded = fitsSeed ? seed.tiles : null;

  const has = (tiles: (Graph | undefined)[], range: Range) =>
    tiles.some((tile) => tile && suffices(tile, range, whole));

  const overall = useTile(subject, null, !offline && !has(seeded ?? [], whole));
  const coarse = overall.tile;
  const resting = useSettled(view.range, SETTLE_MS);
  const needsDetail = (range: Range) =>
    !offline && span(range) * 2 < span(whole) && !has([coarse, ...(seeded ?? [])], range);
  const detail = useTile(subject, slice(resting, -OVERSCAN, 1 + OVERSCAN), needsDetail(resting));
  const fine = detail.tile;

  const graph = useMemo(() => {
    const tiles = [coarse, fine, ...(seeded ?? [])].filter((tile) => tile !== undefined);
    return tiles.length > 0 ? combine(tiles) : null;
  }, [coarse, fine, seeded]);
  const bin_s = 2 ** Math.ceil(Math.log2(span(view.range) / BINS_PER_VIEW));
  const scene = useMemo(
    () => graph && sceneOf(outline, graph, direction, vantage, bin_s),
    [outline, graph, direction, vantage, bin_s],
  );
  const aboutToAsk = String(resting) !== String(view.range) && needsDetail(view.range);
  return { scene, busy: overall.isFetching || detail.isFetching || aboutToAsk, error: overall.error ?? detail.error };
}
