import { type ExchangeRequest, type PeerCall, PeerService } from "../../protocol/generated/messages.ts";
import { STEP_BYTES } from "../../protocol/limits.ts";
import { Link, type Reply } from "../../protocol/link.ts";
import { EMPTY, type Span, sizeOf } from "../../protocol/span.ts";
import { ABANDONED, type OpenCall, type Peers } from "../swarm/peers.ts";
import type { SwarmMap } from "../swarm/swarm-map.ts";

/** A link to every other node. Scent follows only the graph's links, but ants and sweeps go straight to any node. */
export class GrpcPeers implements Peers {
  private readonly links: Link<PeerCall, ExchangeRequest>[] = [];
  private readonly map: SwarmMap;

  constructor(map: SwarmMap) {
    this.map = map;
  }

  /** Dials the members that are new or have moved. */
  connect(onChange: (node: number) => void): void {
    for (const node of this.map.others) {
      const { address, partition } = this.map.members[node];
      if (this.links[node]?.address === address) continue;
      this.links[node]?.close();
      this.links[node] = new Link<PeerCall, ExchangeRequest>({
        address,
        method: PeerService.exchange,
        frame: (frame) => frame,
        accepts: (greeting) => greeting.swarmId === this.map.settings.swarmId && greeting.partition === partition,
        onChange: () => onChange(node),
      });
    }
  }

  isUp(node: number): boolean {
    return this.links[node]?.greeting !== undefined;
  }

  call(node: number, kind: PeerCall["kind"]): OpenCall {
    const link = this.links[node];
    const call = { tag: 0, kind };
    let reply: Reply;
    const answer = new Promise<Span>((resolve, reject) => {
      reply = { answer: resolve, fail: reject };
      link.send(call, roughSize(kind), reply);
    });
    return {
      answer,
      cancel: () => link.end("cancel", call.tag, reply),
      abandon: () => {
        link.end("abandon", call.tag, reply);
        reply.fail(ABANDONED);
      },
    };
  }

  close(): void {
    for (const link of this.links) link?.close();
  }
}

function roughSize(kind: PeerCall["kind"]): number {
  if (kind?.case === "forward" || kind?.case === "attempt") return sizeOf(kind.value.operation ?? EMPTY);
  if (kind?.case === "probe" || kind?.case === "watch") return sizeOf(kind.value.template ?? EMPTY);
  // Transfers and gossip are batches already, and end their message.
  return STEP_BYTES;
}
