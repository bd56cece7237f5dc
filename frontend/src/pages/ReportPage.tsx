import { useCallback, useMemo, useState } from "react";
import { IncidentContext, type IncidentScope } from "../api/incident";
import type { EmbeddedReport, Graph, Picture, Plot } from "../api/types";
import { isSnapshot } from "../chart/figures";
import { FiguresCard, FindingLayout, Headline } from "../findings/FindingLayout";
import { GraphCard } from "../graph/GraphCard";
import { NoteList } from "../notes/NoteList";
import { Prose } from "../ui/text";
import { findingView } from "../view/findingView";
import type { SetView } from "../view/graphView";
import { Checks } from "./incident/Checks";
import { Groups } from "./incident/Groups";
import { Sources } from "./incident/Sources";
import { ThemeButton } from "./TopBar";

function EmbeddedGraph({ picture, plot, whole }: { picture: Picture; plot: Plot; whole: Graph | null }) {
  const seed = useMemo(
    () => ({ view: findingView(plot.outline, picture), tiles: whole ? [whole, plot.graph] : [plot.graph] }),
    [picture, plot, whole],
  );
  const [view, replaceView] = useState(seed.view);
  const setView = useCallback<SetView>((change) => replaceView((old) => ({ ...old, ...change(old) })), []);
  return <GraphCard embedded outline={plot.outline} {...{ picture, seed, view, setView }} />;
}

/** The offline report: each finding with its graph, from data embedded in the page. */
export function ReportPage({ data: { title, description, notes, report, exhibits } }: { data: EmbeddedReport }) {
  const may = { payload: false, raw_text: false, originals: false };
  const scope: IncidentScope = { id: "", key: [], report, notes, may, canEdit: false, offline: true };
  return (
    <IncidentContext value={scope}>
      <header className="top-bar">
        <span className="brand">tcpwhy report</span>
        <span className="row end">
          <ThemeButton />
        </span>
      </header>
      <main className="page">
        <div className="flow">
          <h1>{title}</h1>
          {description && <p className="description">{description}</p>}
          <p className="lead">
            <Prose>{report.verdict}</Prose>
          </p>
        </div>
        {report.groups.length > 0 && <Groups shown={null} />}
        {exhibits.map(({ picture, whole }) => (
          <article key={picture.finding.id} className="flow">
            <Headline picture={picture} />
            <FindingLayout picture={picture}>
              {picture.plot && !isSnapshot(picture.plot) ? (
                <EmbeddedGraph picture={picture} plot={picture.plot} whole={whole} />
              ) : (
                <FiguresCard picture={picture} />
              )}
            </FindingLayout>
          </article>
        ))}
        <NoteList notes={notes} />
        <Checks />
        <Sources incident={null} />
      </main>
    </IncidentContext>
  );
}
