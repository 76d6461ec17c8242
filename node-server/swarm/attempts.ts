// A search that finds nothing at its home runs on another node as an attempt. The home binds the request to that node
// durably before it asks, and learns the outcome before it tries elsewhere, so no request takes twice.

import { TupleSpaceError } from "../../protocol/errors.ts";
import type { Attempt, RequestId } from "../../protocol/generated/messages.ts";
import { EMPTY, type Span } from "../../protocol/span.ts";
import { sleep } from "../space/clock.ts";
import { parseCommand, type Search } from "../space/command.ts";
import type { Memo } from "../space/records.ts";
import type { Execution } from "./execution.ts";
import { isUnavailable, RETRY_DELAY_MS } from "./peers.ts";
import type { Swarm } from "./swarm.ts";

/** Runs a search on the node that owns `executor`. The result is empty if it found nothing. */
export async function attemptAt(swarm: Swarm, executor: number, search: Search, memo?: Memo<Execution>): Promise<Span> {
  const { space, slots } = swarm;
  const { operation } = search;
  if (search.kind === "read") {
    return ask(swarm, executor, { id: undefined, operation, number: 0 }).catch((error) => {
      if (isUnavailable(error)) return EMPTY;
      throw error;
    });
  }
  if (!memo) {
    // No caller can retry a request without an id, so there is nothing to bind.
    const ticket = slots.take();
    const id = { session: slots.session, ...ticket, home: executor };
    return insist(swarm, id, operation, 1).finally(() => slots.give(ticket.slot));
  }
  if (memo.executor === undefined) {
    memo.executor = executor;
    memo.attempt = space.stamps.next();
    space.records.save(memo, undefined);
  }
  await space.journal.durable();
  const { session, slot, sequence, attempt } = memo;
  return insist(swarm, { session, slot, sequence, home: executor }, operation, attempt);
}

function ask({ map, peers }: Swarm, executor: number, attempt: Attempt): Promise<Span> {
  return peers.call(map.ownerOf(executor), { case: "attempt", value: attempt }).answer;
}

/** Asks until there is an answer. Giving up could strand a tuple that the attempt has taken. */
async function insist(swarm: Swarm, id: RequestId, operation: Span, number: number): Promise<Span> {
  swarm.openAttempts++;
  try {
    for (;;) {
      try {
        return await ask(swarm, id.home, { id, operation, number });
      } catch (error) {
        if (!isUnavailable(error)) throw error;
        await sleep(swarm.space.clock, RETRY_DELAY_MS);
      }
    }
  } finally {
    swarm.openAttempts--;
  }
}

/** The executor's side. An empty result is recorded too, since the home moves on when it has one. */
export function runAttempt({ space, map }: Swarm, { id, operation, number }: Attempt): Span {
  const search = parseCommand(operation ?? EMPTY, space.matchers);
  if (!("max" in search)) throw new TupleSpaceError("INVALID_ARGUMENT", "an attempt must be a read, take or claim");
  if (!id) return space.search(search, map.ownPartition) ?? EMPTY;
  map.requireOwned(id.home);
  const memo = space.records.open(id, 0);
  if (number < memo.attempt) throw new TupleSpaceError("ABORTED", "a later attempt has replaced this one");
  if (number > memo.attempt) {
    memo.attempt = number;
    space.records.save(memo, space.search(search, map.ownPartition) ?? EMPTY);
  }
  return memo.result ?? EMPTY;
}
