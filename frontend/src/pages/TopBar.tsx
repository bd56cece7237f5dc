import { LogOut, Moon, Sun } from "lucide-react";
import { Link, useLocation } from "wouter";
import { forgetToken, isLoggedIn } from "../api/access";
import { useSession } from "../api/session";
import { DARK } from "../chart/palette";
import { dateAndTime } from "../format/time";
import { IconButton } from "../ui/buttons";
import { incidentPath } from "../view/links";
import { toggleTheme, usePalette } from "../view/theme";

export function ThemeButton() {
  const dark = usePalette() === DARK;
  return <IconButton icon={dark ? Sun : Moon} label={dark ? "Light theme" : "Dark theme"} onClick={toggleTheme} />;
}

function logOut() {
  forgetToken();
  location.assign("/");
}

export function TopBar() {
  const { data: session, error } = useSession();
  const [path] = useLocation();
  const home = session?.incident ? incidentPath(session.incident) : "/";
  const links = session?.incident
    ? { [home]: "Incident", "/rules": "Rules" }
    : { "/": "Analyze", "/incidents": "Incidents", "/rules": "Rules" };
  const isCurrent = (href: string) => (href === "/" ? path === href : path.startsWith(href));
  return (
    <header className="top-bar">
      <Link href={home} className="brand">
        tcpwhy
      </Link>
      {session && !error && (
        <nav aria-label="Main">
          {Object.entries(links).map(([href, name]) => (
            <Link key={href} href={href} aria-current={isCurrent(href) ? "page" : undefined}>
              {name}
            </Link>
          ))}
        </nav>
      )}
      <span className="row end">
        {session?.role === "visitor" && !error && (
          <span className="badge" title={session.expires_s ? `Until ${dateAndTime(session.expires_s)}` : undefined}>
            Read-only
          </span>
        )}
        <ThemeButton />
        {isLoggedIn() && session && !error && <IconButton icon={LogOut} label="Log out" onClick={logOut} />}
      </span>
    </header>
  );
}
