// Writes, and the operations on claims. Each is one step at its home.

import { encode } from "../../protocol/codec.ts";
import { invalid } from "../../protocol/errors.ts";
import { Result } from "../../protocol/generated/messages.ts";
import { EMPTY } from "../../protocol/span.ts";
import type { ClaimChange, Write } from "../space/command.ts";
import type { Execution } from "./execution.ts";
import { type Placed, placeTuples } from "./placement.ts";
import type { Swarm } from "./swarm.ts";

export function write(swarm: Swarm, execution: Execution, command: Write): void {
  finishWrite(swarm, execution, placeTuples(swarm, command.space, command), command.leaseMs);
}

export function changeClaims(swarm: Swarm, execution: Execution, command: ClaimChange): void {
  const { claims, tuples } = swarm.space;
  if (!command.claims.every(({ partition }) => swarm.map.owns(partition))) {
    throw invalid("claim_ids", "names claims on different nodes, which cannot be completed in one step");
  }
  const held = command.claims.map((id) => claims.require(id));
  const [first] = held;
  if (command.kind === "extend") {
    claims.extend(first, command.leaseMs ?? first.leaseMs);
    execution.finish(encode(Result, Result.create({ leaseMs: first.leaseMs })));
  } else if (command.kind === "release") {
    claims.release(first);
    execution.finish(EMPTY);
    tuples.waiters.serve();
  } else {
    const { space } = tuples.shelfOf(first.slot);
    if (command.tuples.length > 0 && held.some(({ slot }) => tuples.shelfOf(slot).space !== space)) {
      throw invalid("claim_ids", "names claims in different spaces, so the results have no one space to go to");
    }
    // Placing can still refuse, so it goes first.
    const placed = placeTuples(
      swarm,
      space,
      command,
      held.map(({ slot }) => slot),
    );
    for (const claim of held) claims.complete(claim);
    finishWrite(swarm, execution, placed, command.leaseMs);
  }
}

function finishWrite(swarm: Swarm, execution: Execution, placed: Placed, leaseMs: number | undefined): void {
  const { ids, partition, departures } = placed;
  const result = encode(Result, { ids, matches: [], leaseMs, count: 0, partition, nodes: [] });
  execution.record(result);
  if (departures.length === 0) {
    execution.deliver(result);
  } else {
    // The tuples are safe in the outbox either way. Waiting for them paces the writer and keeps its writes in order.
    void execution.pin(() => swarm.outbox.delivered(departures).then(() => execution.deliver(result)));
  }
  swarm.space.tuples.waiters.serve();
}
