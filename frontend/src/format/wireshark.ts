import type { Connection, Endpoint, Finding } from "../api/types";

function matches({ address, port }: Endpoint): string[] {
  const terms = port === null ? [] : [`tcp.port == ${port}`];
  const isAddress = /^[\d.]+$|:/.test(address) && !["0.0.0.0", "::"].includes(address);
  return isAddress ? [`${address.includes(":") ? "ipv6" : "ip"}.addr == ${address}`, ...terms] : terms;
}

/** A display filter for the connection, or for all of a listener's. */
export function wiresharkFilter(of: Connection | Finding): string {
  return [...new Set([...matches(of.client), ...matches(of.server)])].join(" && ") || "tcp";
}
