import { isLoggedIn, rememberToken, shareToken } from "../api/access";
import { queries } from "../api/client";
import { Button } from "../ui/buttons";
import { useTitle } from "../ui/hooks";
import { Problem } from "../ui/text";

function logIn(form: FormData) {
  rememberToken(String(form.get("token")).trim());
  queries.resetQueries();
}

export function LoginPage({ reason }: { reason: Error }) {
  useTitle(shareToken ? "Link not valid" : "Log in");
  if (shareToken) {
    return (
      <main className="page narrow">
        <h1>This link does not work</h1>
        <Problem error={reason} />
        <p>Ask the person who shared it for a new one.</p>
      </main>
    );
  }
  return (
    <main className="page narrow">
      <form className="card padded flow" action={logIn}>
        <h1>Log in</h1>
        <p className="muted">
          The token is this server's <code>TCPWHY_TOKEN</code>, or the one in the login link that{" "}
          <code>tcpwhy serve</code> printed when it started.
        </p>
        {isLoggedIn() && <Problem error={reason} />}
        <label className="field">
          Access token
          <input
            name="token"
            type="password"
            required
            pattern="\s*[!-~]+\s*"
            title="A token has only ASCII letters, digits and punctuation."
            autoComplete="current-password"
          />
        </label>
        <div>
          <Button type="submit" className="primary">
            Log in
          </Button>
        </div>
      </form>
    </main>
  );
}
