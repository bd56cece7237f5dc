import { count } from "../../format/units";
import { samples } from "../layers/samples";
import type { Panel } from "../panel";
import { budget } from "./budget";
import { readRate, receiveBuffer, sendBuffer } from "./buffers";
import { flight } from "./flight";
import { needsSs } from "./missing";
import { rtt } from "./rtt";
import { sequence } from "./sequence";
import { state } from "./state";
import { throughput } from "./throughput";

export const PANELS = [sequence, budget, flight, throughput, rtt, receiveBuffer, readRate, sendBuffer, state];

/** A panel whose id is "ss.FIELD" plots that field. */
export const FIELD_PREFIX = "ss.";

export const fieldsOf = (panelIds: string[]) =>
  panelIds.filter((id) => id.startsWith(FIELD_PREFIX)).map((id) => id.slice(FIELD_PREFIX.length));

function fieldPanel(field: string): Panel {
  return {
    id: FIELD_PREFIX + field,
    title: field,
    height: 120,
    unit: "",
    fromZero: true,
    layers: ({ graph }) =>
      graph.sockets
        .filter(({ values }) => field in values)
        .map((socket) => {
          const color = socket.side === "client" ? "blue" : "amber";
          const help = `${field} in the ${socket.side}'s ss.`;
          return samples({ label: socket.side, color, glyph: "dots", help }, socket, socket.values[field], count);
        }),
    whyEmpty: (scene) => needsSs(scene, scene.sender, field),
  };
}

/** Ids that name no panel are passed over, so that a link from a later version still opens. */
export function panelsNamed(ids: string[]): Panel[] {
  return ids.flatMap((id) => PANELS.find((panel) => panel.id === id) ?? fieldsOf([id]).map(fieldPanel));
}
