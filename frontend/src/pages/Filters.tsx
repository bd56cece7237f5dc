import type { ReactNode } from "react";
import { useSettled } from "../ui/hooks";
import { setParam, useQueryParams } from "../view/address";

const TYPING_MS = 200;

/** What the filters are set to, once the typing has paused. */
export function useFilters() {
  const params = useQueryParams();
  return { search: useSettled(params.get("search") ?? "", TYPING_MS), rule: params.get("rule") };
}

interface Props {
  /** What is listed, in the plural. */
  of: string;
  placeholder: string;
  rules: string[];
  /** The choices before the rules. */
  children: ReactNode;
}

/** A list's search box and its choice of rule, both kept in the address. */
export function Filters({ of, placeholder, rules, children }: Props) {
  const params = useQueryParams();
  return (
    <search className="row">
      <input
        type="search"
        aria-label={`Search ${of}`}
        placeholder={placeholder}
        value={params.get("search") ?? ""}
        onChange={({ target }) => setParam("search", target.value)}
      />
      <select
        aria-label="Rule"
        value={params.get("rule") ?? ""}
        onChange={({ target }) => setParam("rule", target.value)}
      >
        {children}
        {rules.map((rule) => (
          <option key={rule}>{rule}</option>
        ))}
      </select>
    </search>
  );
}
