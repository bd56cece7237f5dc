"""Links that people have saved. They must go on showing the same: add to them, and never change one."""

import re

from browser.driving import settled, written
from playwright.sync_api import expect

EVERY_GRAPH_PARAMETER = (
    "/connections/2-1?v=1&finding=sack-hole-stuck.2-1.down&direction=server-to-client&vantage=1"
    "&time=1798195964,1798195982&y.sequence=295000,335000&panels=sequence,send-buffer,ss.backoff"
    "&log=1&clock=utc&select=packet:2-280"
)
LATER_RECORD_AND_UNKNOWN_PARTS = "/connections/2-254?v=1&list=samples&panels=flight,tomorrow&time=soon&novel=1"
FILTERED_PACKETS = "/connections/2-1?v=1&filter=tcp.flags.fin+%3D%3D+1"
CONNECTION_TABLE = "?v=1&search=35684&rule=sack-hole-stuck&sort=-bytes&during=1798195965,1798195970"


def panels_of(page):
    settled(page)
    return page.locator("[data-panel]").evaluate_all("all => all.map(panel => panel.dataset.panel)")


def test_a_link_with_every_graph_parameter(page, address_of):
    page.goto(address_of("sack-stuck-filtered") + EVERY_GRAPH_PARAMETER)
    assert panels_of(page) == ["sequence", "send-buffer", "ss.backoff"]
    assert re.search(r"never resent.*Time axis\. 10:52:4\d.*10:53:0\d$", written(page), re.DOTALL)
    expect(page.locator("tr[aria-current]")).to_contain_text(re.compile(r"^280.*FIN"))
    page.get_by_role("button", name="View", exact=True).click()
    expect(page.get_by_label("Log scale")).to_be_checked()


def test_links_to_lists_and_tables(page, address_of):
    incident = address_of("sack-stuck-filtered")
    page.goto(incident + LATER_RECORD_AND_UNKNOWN_PARTS)
    assert panels_of(page) == ["flight"]
    expect(page.get_by_text("41 samples in view")).to_be_visible()

    page.goto(incident + FILTERED_PACKETS)
    expect(page.get_by_text("1 matching packet in view")).to_be_visible()

    page.goto(incident + CONNECTION_TABLE)
    expect(page.locator('th[aria-sort="descending"]')).to_contain_text("Payload")
    expect(page.get_by_role("button", name="The selected 5 s")).to_be_visible()
    expect(page.get_by_text("1 of 1 connection")).to_be_visible()
