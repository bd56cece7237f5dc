import { groups } from "d3";
import { duration } from "../../format/units";
import { causeOf } from "../causes";
import { blocks } from "../layers/blocks";
import type { Panel } from "../panel";
import { needsPackets } from "./missing";

export const budget: Panel = {
  id: "budget",
  title: "Where the time went",
  height: 0,
  unit: null,
  fromZero: false,
  lanes: () => ["inferred"],
  layers({ graph: { intervals } }) {
    const all = intervals.cause.map((cause, index) => {
      const [start_s, end_s] = [intervals.time_s[index], intervals.end_s[index]];
      return { cause, start_s, end_s, label: causeOf(cause).label, detail: duration(end_s - start_s) };
    });
    return groups(all, ({ cause }) => cause).map(([cause, stretches]) => {
      const { striped, ...key } = causeOf(cause);
      return blocks({ ...key, glyph: striped ? "stripes" : "block" }, stretches, { index: 0, of: 1 });
    });
  },
  whyEmpty: (scene) => needsPackets(scene, "stretch of time to account for"),
};
