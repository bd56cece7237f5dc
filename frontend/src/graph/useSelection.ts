import { useMutation, useQuery } from "@tanstack/react-query";
import { useRef } from "react";
import { fetchEvent, placeQuery } from "../api/charts";
import { queries } from "../api/client";
import { useIncident } from "../api/incident";
import type { Outline, Selected } from "../api/types";
import { cutsOff, type Plot } from "../chart/paint";
import { centred, contains } from "../chart/range";
import { type GraphView, type SetView, wholeOf } from "../view/graphView";

/** The selected record's moment, and the ways to select another: by pointing, and from event to event. */
export function useSelection(outline: Outline, view: GraphView, setView: SetView, plots: Plot[]) {
  const incident = useIncident();
  const connection = outline.connection.id;
  const pointedAt = useRef<number | null>(null);
  const place = placeQuery(incident, connection, { range: wholeOf(outline), vantage: view.vantage }, view.selected);
  const selected_s = useQuery({ ...place, enabled: !incident.offline }).data?.time_s ?? null;

  /** The selected record's moment, or else the last one clicked, if that is in view. */
  async function currentMoment(): Promise<number | null> {
    const time_s = (await queries.fetchQuery(place))?.time_s ?? pointedAt.current;
    return time_s !== null && contains(view.range, time_s) ? time_s : null;
  }

  function point(time_s: number, selected: Selected | null) {
    pointedAt.current = time_s;
    if (selected || view.selected) setView(() => ({ selected }));
  }

  const stepping = useMutation({
    async mutationFn(backward: boolean) {
      const time_s = (await currentMoment()) ?? view.range[backward ? 1 : 0];
      const event = await fetchEvent(incident.id, connection, { vantage: view.vantage, time_s, backward });
      if (event?.time_s == null) return;
      const [selected, at_s] = [{ kind: event.kind, record: event.record }, event.time_s];
      setView(({ range }) => {
        if (!contains(range, at_s)) return { selected, range: centred(range, at_s), domains: {} };
        return plots.some((plot) => cutsOff(plot, selected.record)) ? { selected, domains: {} } : { selected };
      });
    },
  });

  return { selected_s, currentMoment, point, stepping };
}
