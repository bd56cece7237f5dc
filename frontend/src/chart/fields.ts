/** A panel whose id is "ss.FIELD" plots that field. */
export const fieldPanelId = (field: string) => `ss.${field}`;
export const fieldOf = (panelId: string) => panelId.match(/^ss\.(.+)/)?.[1];
