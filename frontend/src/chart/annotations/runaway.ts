import { bitRate, bytes } from "../../format/units";
import { captions } from "./captions";
import { type Annotations, fact, type Subject } from "./subject";

export function runaway({ finding }: Subject): Annotations {
  const start = fact(finding, "rb_start");
  const read = fact(finding, "read_bytes_per_s");
  const from = start === null ? "" : ` from ${bytes(start)}`;
  const ceiling = finding.facts.ceiling_reached ? ", its ceiling" : "";
  const window = finding.facts.ceiling_reached ? "stays open while it grows" : "never closes";
  return {
    "receive-buffer": captions(
      { layer: "Limit (rb)", at: "highest", say: (value) => `The limit is pushed up${from} to ${value}${ceiling}` },
      { layer: "In use (r)", at: "middle", say: () => "Unread data keeps filling the buffer" },
      { layer: "Receive window", at: "middle", say: (value) => `The window ${window}: ${value}` },
    ),
    "read-rate": captions({
      layer: "Read by the application",
      at: "middle",
      say: (value) => `The application reads only ${read === null ? value : `${bitRate(read * 8)} on average`}`,
    }),
    sequence: captions({ layer: "Acknowledged", at: "middle", say: () => "On the wire, the growth looks healthy" }),
  };
}
