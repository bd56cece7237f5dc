import type { Side } from "../../api/types";
import type { Scene } from "../panel";

const portFilter = ({ outline }: Scene, write: (port: number) => string) =>
  outline.connection.server.port === null ? "" : ` ${write(outline.connection.server.port)}`;

/** Why a panel that needs one end's ss is empty. */
export function needsSs(scene: Scene, side: Side, what: string): string {
  const host = `the ${side} (${scene.outline.connection[side].address})`;
  const filter = portFilter(scene, (port) => `'${side === "server" ? "sport" : "dport"} = :${port}'`);
  const reason = scene.outline.sockets.some((socket) => socket.side === side)
    ? `The ss samples of ${host} do not give ${what} here: a flag was left out, or they are too few or have no time.`
    : `Only ss on ${host} shows ${what}, and there is none.`;
  return `${reason} Record it there with \`while sleep 0.2; do date +%s.%N; ss -tinmoe${filter}; done\`.`;
}

/** Why a panel that needs packets is empty. */
export function needsPackets(scene: Scene, what: string): string {
  if (scene.outline.vantages.length > 0) return `The capture shows no ${what} in this direction.`;
  const filter = portFilter(scene, (port) => `port ${port}`);
  return `Only a capture shows ${what}, and none has this connection. Record one with \`tcpdump -i any -s 128 -w tcp.pcap tcp${filter}\`.`;
}
