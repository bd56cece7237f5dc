import type { Finding, Pin } from "../../api/types";
import type { Annotation } from "../paint";
import type { Scene } from "../panel";

/** The finding that is being drawn. */
export interface Subject {
  finding: Finding;
  /** The evidence to write on the panels. None where a ladder has it. */
  pins: Pin[];
  scene: Scene;
}

/** A rule's annotations, by the id of their panel. */
export type Annotations = Partial<Record<string, Annotation>>;

/** Any fact may be missing: it depends on the evidence. */
export function fact({ facts }: Finding, name: string): number | null {
  const value = facts[name];
  return typeof value === "number" ? value : null;
}
