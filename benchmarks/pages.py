"""Times the pages in Chromium on one connection of a million packets, and on 200,000 connections.

PYTHONPATH=backend/tests .venv/bin/python -m benchmarks.pages
"""

import random
import statistics
import subprocess
import tempfile
from itertools import pairwise
from pathlib import Path

from browser.driving import DESKTOP, chromium, panel, point_in, settled
from playwright.sync_api import Browser, Page
from server.running import Server

MAKE_CAPTURE = Path(__file__).with_name("make_capture.py")
LOADS = 5
ZOOMS = 100
DRAG_STEPS = 60
WINDOW_OPENING_MS = 2500
"""Chromium spends over a second of processor time on the address bar of each new window, whatever page it loads."""

NOTE_FIRST_GRAPH = """
new MutationObserver(() => {
  if (!window.firstGraph && document.querySelector('.plot canvas')?.width > 300) {
    window.firstGraph = new Promise((resolve) => requestAnimationFrame(() => resolve(performance.now())));
  }
}).observe(document, { subtree: true, childList: true, attributes: true });
"""
TIME_REQUEST = """async (url) => {
  const start = performance.now();
  const response = await fetch(url);
  if (!response.ok) throw new Error(await response.text());
  await response.json();
  return performance.now() - start;
}"""
NOTE_FRAMES = """() => {
  window.frames_ms = [];
  const note = (now) => { window.frames_ms.push(now); requestAnimationFrame(note); };
  requestAnimationFrame(note);
}"""


def show(what: str, times_ms: list[float]) -> None:
    p95 = statistics.quantiles(times_ms, n=20, method="inclusive")[-1]
    print(
        f"| {what} | {len(times_ms)} | {statistics.median(times_ms):.0f} | {p95:.0f} | {max(times_ms):.0f} |",
        flush=True,
    )


def incident_of(server: Server, scratch: Path, *shape: str, options: tuple[str, ...] = ()) -> str:
    capture = scratch / "load.pcap"
    command = ["uv", "run", "--quiet", "--script", str(MAKE_CAPTURE), *shape, str(capture), *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return str(server.analyzed(capture))


def first_graph_ms(browser: Browser, url: str, *, window_ready: bool) -> float:
    """From the start of navigation, with an empty browser cache."""
    with browser.new_context(viewport=DESKTOP) as context:
        page = context.new_page()
        page.add_init_script(NOTE_FIRST_GRAPH)
        if window_ready:
            page.wait_for_timeout(WINDOW_OPENING_MS)
        page.goto(url)
        settled(page)
        return float(page.evaluate("window.firstGraph"))


def zoom_urls(connection: str, from_s: float, to_s: float, direction: str) -> list[str]:
    """Ranges at random places, from the whole connection down to a ten-thousandth of it."""
    chance = random.Random(1)
    urls = []
    for _ in range(ZOOMS):
        length_s = (to_s - from_s) * 10 ** chance.uniform(-4, 0)
        start_s = chance.uniform(from_s, to_s - length_s)
        urls.append(f"{connection}/graph?direction={direction}&from_s={start_s}&to_s={start_s + length_s}&width=1440")
    return urls


def drag_frames_ms(page: Page) -> list[float]:
    """The server is cut off first, so a drag that waited for it would never move."""
    page.keyboard.press("w")
    settled(page)
    page.route("**/api/**", lambda _: None)
    axis = page.get_by_role("img", name="Time axis")
    before = axis.get_attribute("aria-label")
    page.mouse.move(*point_in(panel(page, "sequence"), 0.8, 0.5))
    page.mouse.down()
    page.evaluate(NOTE_FRAMES)
    page.mouse.move(*point_in(panel(page, "sequence"), 0.3, 0.5), steps=DRAG_STEPS)
    frames_ms = page.evaluate("window.frames_ms")
    page.mouse.up()
    assert axis.get_attribute("aria-label") != before
    return [after - earlier for earlier, after in pairwise(frames_ms)]


def one_long_connection(server: Server, browser: Browser, scratch: Path) -> None:
    incident = incident_of(server, scratch, "bulk", "1000000", options=("--flows", "1"))
    path = f"/incidents/{incident}/connections/{server.get(f'/incidents/{incident}/connections')['items'][0]['id']}"
    finding = server.get(f"/incidents/{incident}/findings")["items"][0]["id"]
    pages = {
        "connection page": path,
        "incident page": f"/incidents/{incident}",
        "a finding's picture": f"/incidents/{incident}?v=1&finding={finding}",
    }
    for ready, window in [(False, "a window that is still opening"), (True, "an open window")]:
        for name, address in pages.items():
            times_ms = [first_graph_ms(browser, server.url + address, window_ready=ready) for _ in range(LOADS)]
            show(f"First graph, {name}, in {window}", times_ms)
    outline = server.get(f"{server.url}/api/private{path}")
    page = browser.new_page(viewport=DESKTOP)
    page.goto(server.url + path)
    settled(page)
    urls = zoom_urls(f"/api/private{path}", outline["from_s"], outline["to_s"], outline["main_direction"])
    show("A zoom's data", [page.evaluate(TIME_REQUEST, url) for url in urls])
    show("A frame while dragging, server cut off", drag_frames_ms(page))
    page.close()


def many_connections(server: Server, browser: Browser, scratch: Path) -> None:
    incident = incident_of(server, scratch, "churn", "2000000")
    table = f"/api/private/incidents/{incident}/connections"
    total = server.get(server.url + table)["total"]
    page = browser.new_page(viewport=DESKTOP)
    page.goto(f"{server.url}/incidents/{incident}")
    settled(page)
    chance = random.Random(1)
    sorts = ["cost", "start", "bytes", "client"] * 10
    urls = [f"{table}?sort={sort}&offset={chance.randrange(total)}&limit=160" for sort in sorts]
    show(f"Rows anywhere in a table of {total:,}", [page.evaluate(TIME_REQUEST, url) for url in urls])


def main() -> None:
    print("| Milliseconds | Runs | Median | 95th percentile | Most |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch) / "data") as server, chromium() as browser:
        one_long_connection(server, browser, Path(scratch))
        many_connections(server, browser, Path(scratch))


if __name__ == "__main__":
    main()
