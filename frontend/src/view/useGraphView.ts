import { useCallback, useMemo } from "react";
import { changeQuery, useQueryParams } from "./address";
import { type GraphView, readView, type SetView, writeView } from "./graphView";

/** The graph's view, kept in the address. A changed view also names its finding, which may not stay the worst. */
export function useGraphView(defaults: GraphView, finding: string | undefined): [GraphView, SetView] {
  const params = useQueryParams();
  const view = useMemo(() => readView(params, defaults), [params, defaults]);
  const setView = useCallback<SetView>(
    (change, mode) =>
      changeQuery((next) => {
        const current = readView(next, defaults);
        if (finding) next.set("finding", finding);
        writeView(next, { ...current, ...change(current) });
      }, mode),
    [defaults, finding],
  );
  return [view, setView];
}
