import type { Slots } from "../../protocol/slots.ts";
import type { LocalSpace } from "../space/local-space.ts";
import type { Execution } from "./execution.ts";
import type { Field } from "./field.ts";
import type { Hunts } from "./hunts.ts";
import type { Inbox } from "./inbox.ts";
import type { Outbox } from "./outbox.ts";
import type { Peers } from "./peers.ts";
import type { Random } from "./random.ts";
import type { SwarmMap } from "./swarm-map.ts";

/** One node's parts, as the functions of this folder need them. */
export interface Swarm {
  readonly space: LocalSpace<Execution>;
  readonly map: SwarmMap;
  readonly peers: Peers;
  readonly random: Random;
  readonly field: Field;
  readonly outbox: Outbox;
  readonly inbox: Inbox;
  readonly hunts: Hunts;
  /** Ids for the requests that came without one, so that passing them to a peer is safe to repeat. */
  readonly slots: Slots;
  /** On the steady clock. */
  readonly startedAtMs: number;
  /** Attempts on other nodes whose outcome is not known yet. */
  openAttempts: number;
  /** The size of the requests that are on their way to their homes. */
  forwardingBytes: number;
}

/** The members that this node has no link to. */
export function unreachedIds({ map, peers }: Swarm): string[] {
  return map.others.filter((node) => !peers.isUp(node)).map((node) => map.members[node].id);
}
