import { type RefObject, useEffect, useLayoutEffect, useState } from "react";

export function useSize(ref: RefObject<HTMLElement | null>): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const element = ref.current;
    if (!element) return;
    const measure = () => setSize({ width: element.clientWidth, height: element.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, [ref]);
  return size;
}

/** A value once it has stopped changing. Values are compared as JSON. */
export function useSettled<T>(value: T, delay_ms: number): T {
  const json = JSON.stringify(value);
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(
      () => setSettled((old) => (JSON.stringify(old) === json ? old : JSON.parse(json))),
      delay_ms,
    );
    return () => clearTimeout(timer);
  }, [json, delay_ms]);
  return settled;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · tcpwhy`;
  }, [title]);
}
