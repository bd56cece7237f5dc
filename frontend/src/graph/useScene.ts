import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { useMemo } from "react";
import { fetchGraph } from "../api/charts";
import { useIncident } from "../api/incident";
import type { Graph, Outline } from "../api/types";
import { sceneOf } from "../chart/panel";
import { fieldsOf } from "../chart/panels";
import { type Range, slice, span } from "../chart/range";
import { combine, suffices } from "../chart/tiles";
import { useSettled } from "../ui/hooks";
import { type GraphView, wholeOf } from "../view/graphView";

const SETTLE_MS = 90;
/** A tile reaches this far past each side of the view, so that a short pan needs no other. */
const OVERSCAN = 0.2;
const BINS_PER_VIEW = 160;

/** Tiles that came with the page, and the view that they were made for. */
export interface Seed {
  view: GraphView;
  tiles: Graph[];
}

const pixelsWide = () => Math.min(4000, Math.round(innerWidth));

/**
 * The data for a view. What is already here is drawn at once, however coarse, and a sharper tile is asked for
 * when the view comes to rest. So no gesture waits for the server.
 */
export function useScene(outline: Outline, view: GraphView, seed: Seed | null) {
  const { key, id, offline } = useIncident();
  const { direction, vantage } = view;
  const fields = fieldsOf(view.panels).filter((field) => outline.fields.includes(field));
  const subject = JSON.stringify([outline.connection.id, direction, vantage, fields]);
  const whole = wholeOf(outline);
  const fitsSeed = seed?.view.direction === direction && seed.view.vantage === vantage && fields.length === 0;
  const seeded = fitsSeed ? seed.tiles : null;

  const tileQuery = ([from_s, to_s]: Range, width: number) => ({
    queryKey: [...key, "graph", subject, from_s, to_s],
    queryFn: async ({ signal }: { signal: AbortSignal }) => ({
      subject,
      graph: await fetchGraph(id, outline.connection.id, { direction, vantage, from_s, to_s, width, fields }, signal),
    }),
    placeholderData: keepPreviousData,
  });
  const has = (tiles: (Graph | undefined)[], range: Range) =>
    tiles.some((tile) => tile && suffices(tile, range, whole));

  const overall = useQuery({ ...tileQuery(whole, pixelsWide()), enabled: !offline && !has(seeded ?? [], whole) });
  const coarse = overall.data?.subject === subject ? overall.data.graph : undefined;
  const resting = useSettled(view.range, SETTLE_MS);
  const wanted = !offline && span(resting) * 2 < span(whole) && !has([coarse, ...(seeded ?? [])], resting);
  const detail = useQuery({
    ...tileQuery(slice(resting, -OVERSCAN, 1 + OVERSCAN), pixelsWide()),
    enabled: wanted,
    gcTime: 30_000,
  });
  const fine = detail.data?.subject === subject ? detail.data.graph : undefined;

  const graph = useMemo(() => {
    const tiles = [coarse, fine, ...(seeded ?? [])].filter((tile) => tile !== undefined);
    return tiles.length > 0 ? combine(tiles) : null;
  }, [coarse, fine, seeded]);
  const bin_s = 2 ** Math.ceil(Math.log2(span(view.range) / BINS_PER_VIEW));
  const scene = useMemo(() => graph && sceneOf(outline, graph, direction, bin_s), [outline, graph, direction, bin_s]);
  return { scene, busy: overall.isFetching || detail.isFetching, error: overall.error ?? detail.error };
}
