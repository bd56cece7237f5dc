import { expect, test } from "vitest";
import type { Finding, Source } from "../api/types";
import { findingAsMarkdown } from "./markdown";
import { moment } from "./time";
import { bytes, duration } from "./units";
import { wiresharkFilter } from "./wireshark";

const finding = {
  title: "A hole",
  severity: "critical",
  confidence: "certain",
  owner: "server",
  cost_s: 40,
  client: { address: "2001:db8::1", port: 40000 },
  server: { address: "2001:db8::2", port: 443 },
  summary: "Process [x](y) has `tcp_wmem` too low.",
  remedy: "Raise it.",
  next_step: "Look again.",
  evidence: [{ source: 1, frame: 7, line: null, note: "the SACK" }],
} as Finding;

test.each([
  [0, "0 B"],
  [999, "999 B"],
  [22_138, "22.1 kB"],
  [999_600, "1 MB"],
])("%d bytes read as %s", (size, text) => expect(bytes(size)).toBe(text));

test.each([
  [0.00005, "50 µs"],
  [0.25, "250 ms"],
  [0.9999, "1 s"],
  [3.375, "3.375 s"],
  [925, "925 s"],
  [1800, "30 min"],
])("%d seconds read as %s", (seconds, text) => expect(duration(seconds)).toBe(text));

test("a wall clock carries a rounded fraction into the second", () => {
  expect(moment(1_700_000_000.9996, { kind: "utc", origin_s: 0 }, 3)).toBe("22:13:21.000");
});

test("a Wireshark filter names both ends, and leaves out wildcards", () => {
  expect(wiresharkFilter(finding)).toBe(
    "ipv6.addr == 2001:db8::1 && tcp.port == 40000 && ipv6.addr == 2001:db8::2 && tcp.port == 443",
  );
  const listener = { ...finding, client: { address: "*", port: null }, server: { address: "0.0.0.0", port: 80 } };
  expect(wiresharkFilter(listener)).toBe("tcp.port == 80");
});

test("Markdown keeps code, and the user's text stays text", () => {
  const markdown = findingAsMarkdown(finding, [{ id: 1, name: "<b>a_b</b>.pcap" } as Source], null);
  expect(markdown).toContain("Process \\[x\\](y) has `tcp_wmem` too low.");
  expect(markdown).toContain("- \\<b\\>a\\_b\\</b\\>.pcap, frame 7: the SACK");
});
