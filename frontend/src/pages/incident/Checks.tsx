import { groups } from "d3";
import { CircleCheck, CircleDashed } from "lucide-react";
import { Link } from "wouter";
import { useIncident } from "../../api/incident";
import { plural } from "../../format/units";
import { Prose } from "../../ui/text";

function RuleChips({ checks }: { checks: { rule: string }[] }) {
  const { offline } = useIncident();
  return (
    <p className="row small">
      {checks.map(({ rule }) =>
        offline ? (
          <span key={rule} className="chip">
            {rule}
          </span>
        ) : (
          <Link key={rule} className="chip" href={`/rules/${rule}`}>
            {rule}
          </Link>
        ),
      )}
    </p>
  );
}

/** No finding is not the same as healthy: says what had no evidence, and what was ruled out. */
export function Checks() {
  const { checks } = useIncident().report;
  const unchecked = checks.filter(({ result }) => result === "no-evidence");
  const clear = checks.filter(({ result }) => result === "clear");
  return (
    <section className="flow">
      <h2>{unchecked.length > 0 ? "What could not be checked" : "Everything was checked"}</h2>
      <ul className="card rows">
        {groups(unchecked, ({ needs }) => needs ?? "more evidence").map(([needs, rules]) => (
          <li key={needs} className="check-row">
            <CircleDashed size={16} className="muted" aria-hidden />
            <div className="row spread">
              <p>
                <span className="muted">Needs </span>
                <Prose>{needs}</Prose>
              </p>
              <RuleChips checks={rules} />
            </div>
          </li>
        ))}
        {clear.length > 0 && (
          <li className="check-row">
            <CircleCheck size={16} className="good" aria-hidden />
            <div className="row spread">
              <p>{plural(clear.length, "fault")} looked for and not found</p>
              <RuleChips checks={clear} />
            </div>
          </li>
        )}
      </ul>
    </section>
  );
}
