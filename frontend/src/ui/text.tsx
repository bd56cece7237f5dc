import { CircleAlert, Info, OctagonAlert, TriangleAlert } from "lucide-react";
import type { Severity } from "../api/types";

/** Plain text in which `backticks` mark code. Nothing else in it is markup. */
export function Prose({ children }: { children: string }) {
  return children.split(/`([^`]+)`/).map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece));
}

export function Problem({ error }: { error: Error | null }) {
  if (!error) return null;
  return (
    <p className="problem" role="alert">
      <CircleAlert size={16} aria-hidden />
      <span>
        <Prose>{error.message}</Prose>
      </span>
    </p>
  );
}

/** What stands in for an answer that has not come. */
export function Waiting({ error }: { error: Error | null }) {
  if (error) return <Problem error={error} />;
  return (
    <p className="waiting" role="status">
      Loading…
    </p>
  );
}

export function WaitingPage({ error }: { error: Error | null }) {
  return (
    <main className="page narrow">
      <Waiting error={error} />
    </main>
  );
}

const SEVERITY_ICONS = { critical: OctagonAlert, warning: TriangleAlert, info: Info };

export function SeverityBadge({ severity, children = severity }: { severity: Severity; children?: string }) {
  const Icon = SEVERITY_ICONS[severity];
  return (
    <span className={`badge ${severity}`} title={severity}>
      <Icon size={13} aria-hidden />
      {children}
    </span>
  );
}
