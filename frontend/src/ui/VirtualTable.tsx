import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { range } from "d3";
import { type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from "react";
import { useSize } from "./hooks";
import { Problem } from "./text";

/** Browsers cap an element's height at about 17 million pixels. Longer lists scroll faster than their rows. */
const TALLEST_PIXELS = 8_000_000;
/** Rows are fetched two chunks at a time, starting at a chunk's edge, so that one answer covers the screen. */
const CHUNK_ROWS = 80;

export interface Column<Row> {
  name: string;
  /** A CSS width. Columns without one share the rest. */
  width?: string;
  numeric?: boolean;
  heading?: ReactNode;
  sorted?: "ascending" | "descending";
  cell(row: Row): ReactNode;
}

interface Page<Row> {
  total: number;
  items: Row[];
}

interface Props<Row, Answer> {
  label: string;
  columns: Column<Row>[];
  rowPixels: number;
  /** Names the list. When it changes, the rows are fetched again and the table scrolls to its top. */
  queryKey: unknown[];
  load(offset: number, limit: number, signal: AbortSignal): Promise<Answer>;
  empty: ReactNode;
  footer(answer: Answer): ReactNode;
  selectedIndex?: number | null;
  isSelected?(row: Row): boolean;
  onPick?(row: Row): void;
}

/** A table of any length, of which only the rows on screen are fetched and rendered. */
export function VirtualTable<Row, Answer extends Page<Row>>(props: Props<Row, Answer>) {
  const { label, columns, rowPixels, queryKey, load, selectedIndex, isSelected, onPick } = props;
  const ref = useRef<HTMLElement>(null);
  const { height } = useSize(ref);
  const [position, setPosition] = useState({ scrolled: 0, first: 0 });
  const offset = Math.floor(position.first / CHUNK_ROWS) * CHUNK_ROWS;
  const page = useQuery({
    queryKey: [...queryKey, offset],
    queryFn: async ({ signal }) => ({ offset, ...(await load(offset, 2 * CHUNK_ROWS, signal)) }),
    placeholderData: keepPreviousData,
  });
  const total = page.data?.total ?? 0;
  const rowAt = (index: number) => page.data?.items[index - page.data.offset];
  const tall = Math.min(total * rowPixels, TALLEST_PIXELS);
  const rowsPerPixel = tall < TALLEST_PIXELS ? 1 / rowPixels : (total + 2 - height / rowPixels) / (tall - height);
  const first = Math.min(position.first, Math.max(0, total - 1));
  const shown = range(first, Math.min(total, first + Math.ceil(height / rowPixels) + 2));
  const above = Math.min(
    tall < TALLEST_PIXELS ? first * rowPixels : position.scrolled,
    tall - shown.length * rowPixels,
  );

  const listName = JSON.stringify(queryKey);
  useEffect(() => {
    if (listName) ref.current?.scrollTo({ top: 0 });
  }, [listName]);
  useEffect(() => {
    const element = ref.current;
    if (!element || selectedIndex == null || !listName || total === 0) return;
    const [top, fitting] = [element.scrollTop * rowsPerPixel, element.clientHeight / rowPixels - 2];
    if (selectedIndex < top || selectedIndex > top + fitting) {
      element.scrollTo({ top: (selectedIndex - fitting / 2) / rowsPerPixel });
    }
  }, [selectedIndex, listName, total, rowsPerPixel, rowPixels]);

  function step(event: KeyboardEvent) {
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!move || !isSelected || event.shiftKey) return;
    event.preventDefault();
    const current = shown.find((index) => rowAt(index) && isSelected(rowAt(index) as Row)) ?? selectedIndex;
    const next = rowAt(current == null ? first : current + move);
    if (next) onPick?.(next);
  }

  return (
    <>
      <section
        ref={ref}
        className="table-scroll virtual"
        aria-label={label}
        aria-busy={page.isFetching}
        // biome-ignore lint/a11y/noNoninteractiveTabindex: a region that scrolls must take the keyboard
        tabIndex={0}
        onKeyDown={step}
        onScroll={({ currentTarget: { scrollTop } }) =>
          setPosition({ scrolled: scrollTop, first: Math.floor(scrollTop * rowsPerPixel) })
        }
      >
        <table aria-rowcount={total + 1}>
          <thead>
            <tr>
              {columns.map(({ name, width, numeric, heading, sorted }) => (
                <th key={name} style={{ width }} className={numeric ? "numeric" : undefined} aria-sort={sorted}>
                  {heading ?? name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            <tr style={{ height: above }} />
            {shown.map((index) => {
              const row = rowAt(index);
              return (
                <tr
                  key={index}
                  style={{ height: rowPixels }}
                  aria-rowindex={index + 2}
                  aria-current={(row && isSelected?.(row)) || undefined}
                  onClick={({ target }) => row && !(target as Element).closest("a") && onPick?.(row)}
                >
                  {columns.map(({ name, numeric, cell }) => (
                    <td key={name} className={numeric ? "numeric" : undefined}>
                      {row && cell(row)}
                    </td>
                  ))}
                </tr>
              );
            })}
            <tr style={{ height: tall - above - shown.length * rowPixels }} />
          </tbody>
        </table>
        {page.data?.total === 0 && <p className="empty">{props.empty}</p>}
        <Problem error={page.error} />
      </section>
      {page.data && props.footer(page.data)}
    </>
  );
}
