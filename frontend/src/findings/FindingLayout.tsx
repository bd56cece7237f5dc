import { type ReactNode, useMemo } from "react";
import type { Finding, Picture } from "../api/types";
import { figureOf } from "../chart/figures";
import { duration, plural } from "../format/units";
import { culprit, endpoints } from "../format/words";
import { FigureView } from "../graph/FigureView";
import { Prose, SeverityBadge } from "../ui/text";
import { Explanation } from "./Explanation";

const CONFIDENCE = { certain: "This is certain", likely: "This is likely", possible: "This is possible, not proven" };

/** One sentence with the cause, the host, the cost and the confidence. */
export function Headline({ finding, children }: { finding: Finding; children?: ReactNode }) {
  const { title, severity, confidence, cost_s, count, owner } = finding;
  return (
    <div className="headline">
      <h2>
        <Prose>{title}</Prose>
        <span className="rest">
          , {owner === "network" ? "in" : "at"} <b>{culprit(finding)}</b>
          {cost_s ? (
            <>
              : <b>{duration(cost_s)}</b> lost
            </>
          ) : null}{" "}
          <span title={CONFIDENCE[confidence]}>({confidence})</span>.
        </span>
      </h2>
      <p className="row muted">
        <SeverityBadge severity={severity} />
        <span>{endpoints(finding)}</span>
        {count > 1 && <span>· {plural(count, "event")}</span>}
        {children}
      </p>
    </div>
  );
}

/** The picture, and beside it what happened and the fix. */
export function FindingLayout({ picture, children }: { picture: Picture; children: ReactNode }) {
  return (
    <div className="finding">
      {children}
      <div className="card padded">
        <Explanation picture={picture} />
      </div>
    </div>
  );
}

/** The picture of a finding that has no connection. */
export function CensusCard({ picture }: { picture: Picture }) {
  const figure = useMemo(() => figureOf(picture), [picture]);
  return (
    figure && (
      <div className="card graph">
        <FigureView figure={figure} />
      </div>
    )
  );
}
