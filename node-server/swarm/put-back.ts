import { decode } from "../../protocol/codec.ts";
import { Result } from "../../protocol/generated/messages.ts";
import { EMPTY, type Span, sizeOf } from "../../protocol/span.ts";
import { headerOf } from "../../protocol/tuple-format.ts";
import type { Search } from "../space/command.ts";
import { parseId, type StampedId } from "../space/stamps.ts";
import type { Swarm } from "./swarm.ts";

/**
 * Undoes a take or claim that this node ran and that reached no one. The tuples return to their old places, with the
 * leases and attempt counts that they had. The caller must have cleared the request's record in the same step.
 */
export function putBack({ space, map }: Swarm, search: Search, result: Span, takenAtMs: number): void {
  const { tuples, claims, stamps } = space;
  for (const { id, tuple = EMPTY, leaseMs, attempts, claimId } of decode(Result, result).matches) {
    if (claimId !== "") {
      claims.revoke(parseId(claimId) as StampedId);
    } else if (search.kind !== "read") {
      const { stamp, partition: origin } = parseId(id) as StampedId;
      const { key } = headerOf(tuple);
      const expiresAtMs = leaseMs === undefined ? 0 : takenAtMs + leaseMs;
      const put = { row: stamps.next(), stamp, origin, space: search.space, tuple, expiresAtMs, attempts };
      tuples.show(tuples.adopt(sizeOf(key) > 0 ? map.partitionOfKey(key) : map.ownPartition, put));
    }
  }
  tuples.waiters.serve();
}
