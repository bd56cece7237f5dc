import Markdown from "react-markdown";
import remarkGfm from "remark-gfm";
import { Link } from "wouter";
import { useRules } from "../api/rules";
import { useTitle } from "../ui/hooks";
import { Problem, Waiting } from "../ui/text";

export function RulesPage({ id }: { id: string | undefined }) {
  const rules = useRules();
  const rule = id === undefined ? rules.data?.[0] : rules.data?.find((each) => each.id === id);
  useTitle(rule?.title ?? "Rules");
  return (
    <main className="page medium rules">
      {!rules.data && <Waiting error={rules.error} />}
      {rules.data && !rule && <Problem error={new Error(`There is no rule named ${id}.`)} />}
      {rule && (
        <article className="card padded flow doc">
          <code>{rule.id}</code>
          <h1>{rule.title}</h1>
          <Markdown remarkPlugins={[remarkGfm]} components={{ h1: "h2", h3: "h2" }}>
            {rule.doc}
          </Markdown>
        </article>
      )}
      <nav aria-label="Rules">
        {rules.data?.map((each) => (
          <Link key={each.id} href={`/rules/${each.id}`} aria-current={each === rule ? "page" : undefined}>
            {each.id}
          </Link>
        ))}
      </nav>
    </main>
  );
}
