import type { Finding, Source } from "../api/types";
import { duration } from "./units";
import { wiresharkFilter } from "./wireshark";
import { culprit, endpoints } from "./words";

/** Keeps `code` and makes the rest literal: process and file names come from the user's input. */
function literal(text: string): string {
  return text.replace(/(`[^`]*`)|[\\*_[\]<>`~|&]/g, (match, code) => code ?? `\\${match}`);
}

/** A finding as it would be pasted into a ticket. */
export function findingAsMarkdown(finding: Finding, sources: Source[], link: string | null): string {
  const cost = finding.cost_s ? `, cost ${duration(finding.cost_s)}` : "";
  const evidence = finding.evidence.map(({ source, frame, line, note }) => {
    const name = sources.find(({ id }) => id === source)?.name ?? `source ${source}`;
    return literal(`- ${name}, ${frame === null ? `line ${line}` : `frame ${frame}`}: ${note}`);
  });
  return [
    `### ${literal(finding.title)}`,
    `\`${endpoints(finding)}\` (${finding.severity}, ${finding.confidence}, at ${literal(culprit(finding))}${cost})`,
    literal(finding.summary),
    `**Fix.** ${literal(finding.remedy)}`,
    `**Next step.** ${literal(finding.next_step)}`,
    evidence.length > 0 && `**Evidence**\n\n${evidence.join("\n")}`,
    `Wireshark filter: \`${wiresharkFilter(finding)}\``,
    link && `[Open in tcpwhy](${link})`,
  ]
    .filter(Boolean)
    .join("\n\n")
    .concat("\n");
}
