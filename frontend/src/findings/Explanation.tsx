import { Wrench } from "lucide-react";
import { Link } from "wouter";
import { shareFragment } from "../api/access";
import { useIncident } from "../api/incident";
import type { Picture } from "../api/types";
import { findingAsMarkdown } from "../format/markdown";
import { wiresharkFilter } from "../format/wireshark";
import { CopyButton } from "../ui/buttons";
import { Prose } from "../ui/text";
import { findingPath } from "../view/links";
import { EvidenceLinks } from "./EvidenceLinks";

export function Explanation({ picture }: { picture: Picture }) {
  const { id, report, offline } = useIncident();
  const { finding } = picture;
  // A ticket is read by more people than a share was meant for, so a visitor's token stays out of it.
  const link = offline || shareFragment ? null : location.origin + findingPath(id, finding);
  return (
    <div className="explanation flow">
      <section>
        <h3>What happened</h3>
        <p>
          <Prose>{finding.summary}</Prose>
        </p>
      </section>
      <section className="fix">
        <h3>
          <Wrench size={13} aria-hidden /> The fix,{" "}
          {finding.owner === "network" ? "in the network" : `at the ${finding.owner}`}
        </h3>
        <p>
          <Prose>{finding.remedy}</Prose>
        </p>
      </section>
      <section>
        <h3>Next step</h3>
        <p>
          <Prose>{finding.next_step}</Prose>
        </p>
      </section>
      {finding.evidence.length > 0 && (
        <section>
          <h3>Evidence</h3>
          <EvidenceLinks picture={picture} />
        </section>
      )}
      <div className="row">
        <CopyButton text={findingAsMarkdown(finding, report.sources, link)}>Copy as Markdown</CopyButton>
        <CopyButton text={wiresharkFilter(finding)} title={wiresharkFilter(finding)}>
          Wireshark filter
        </CopyButton>
      </div>
      {!offline && <Link href={`/rules/${finding.rule}`}>More about {finding.rule}</Link>}
    </div>
  );
}
