import { useCallback, useMemo } from "react";
import { changeQuery, useQueryParams } from "./address";
import { type GraphView, readView, type SetView, writeView } from "./graphView";

/** The graph's view, kept in the address. */
export function useGraphView(defaults: GraphView): [GraphView, SetView] {
  const params = useQueryParams();
  const view = useMemo(() => readView(params, defaults), [params, defaults]);
  const setView = useCallback<SetView>(
    (change, mode) =>
      changeQuery((next) => {
        const current = readView(next, defaults);
        writeView(next, { ...current, ...change(current) });
      }, mode),
    [defaults],
  );
  return [view, setView];
}
