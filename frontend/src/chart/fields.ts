import type { Outline } from "../api/types";

/** A panel whose id is "ss.FIELD" plots that field. */
export const fieldPanelId = (field: string) => `ss.${field}`;
export const fieldOf = (panelId: string) => panelId.match(/^ss\.(.+)/)?.[1];

/** The fields that these panels plot, as far as ss recorded them. */
export const fieldsOf = (panelIds: string[], outline: Outline) =>
  outline.fields.filter((field) => panelIds.includes(fieldPanelId(field)));
