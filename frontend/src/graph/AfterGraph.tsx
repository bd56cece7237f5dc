import { useIsFetching } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { DRAWING } from "../api/charts";
import { useIncident } from "../api/incident";

/** Holds back what would compete with the page's first graph, for the server and for the browser. */
export function AfterGraph({ children }: { children: ReactNode }) {
  const fetching = useIsFetching({ queryKey: [...useIncident().key, DRAWING] }) > 0;
  const [drawn, setDrawn] = useState(false);
  useEffect(() => {
    if (fetching || drawn) return;
    const frame = requestAnimationFrame(() => setDrawn(true));
    return () => cancelAnimationFrame(frame);
  }, [fetching, drawn]);
  return drawn ? children : <div aria-busy hidden />;
}
