// A search that finds nothing at its home runs on another node as an attempt. The home binds the request to that node
// durably before it asks, and learns the outcome before it tries elsewhere, so no request takes twice.

import { TupleSpaceError } from "../../protocol/errors.ts";
import { Attempt, type RequestId } from "../../protocol/generated/messages.ts";
import { EMPTY, type Span, sizeOf } from "../../protocol/span.ts";
import { sleep } from "../space/clock.ts";
import { parseCommand, type Search } from "../space/command.ts";
import type { Execution } from "./execution.ts";
import { isUnavailable, RETRY_DELAY_MS } from "./peers.ts";
import { putBack } from "./put-back.ts";
import type { Swarm } from "./swarm.ts";

/** Runs a search on the node that owns `executor`, and answers the callers if it finds a match. */
export async function attemptAt(swarm: Swarm, execution: Execution, search: Search, executor: number): Promise<void> {
  const { space, slots } = swarm;
  const { memo } = execution;
  const { operation } = search;
  if (search.kind === "read") {
    // A read changes nothing, so a node that is down can be left to the sweep.
    const result = await askOnce(swarm, executor, Attempt.create({ operation }));
    if (result && sizeOf(result) > 0) execution.answer(result);
    return;
  }

  // An earlier execution made the binding and may have delivered its result. Only its caller can withdraw that.
  const resumed = memo?.executor !== undefined;
  if (memo && !resumed) {
    memo.executor = executor;
    memo.attempt = space.stamps.next();
    execution.record(undefined);
  }
  // No caller can retry a request that has no id, so it needs no binding, only a name for this node's own repeats.
  const { slot, sequence } = memo ?? slots.take();
  const id: RequestId = { session: memo?.session ?? slots.session, slot, sequence, home: executor };
  const binder = memo?.home ?? swarm.map.ownPartition;
  const ask = async (withdraw: boolean): Promise<Span> => {
    if (memo) await space.journal.durable();
    return insist(swarm, executor, { id, operation, number: memo?.attempt ?? 1, withdraw, binder });
  };
  swarm.openAttempts++;
  try {
    const result = await ask(memo?.withdrawn ?? false);
    if (sizeOf(result) > 0) {
      // The binding stays as the record: a retry asks the executor again.
      if (resumed || execution.hasCallers) return execution.answer(result);
      execution.recordWithdrawal();
      await ask(true);
    }
    execution.clearRecord();
  } finally {
    swarm.openAttempts--;
    if (!memo) slots.give(slot);
  }
}

/** Undefined if the node is down. */
function askOnce({ map, peers }: Swarm, executor: number, attempt: Attempt): Promise<Span | undefined> {
  return peers.call(map.ownerOf(executor), { case: "attempt", value: attempt }).answer.catch((error) => {
    if (isUnavailable(error)) return undefined;
    throw error;
  });
}

/** Asks until there is an answer. Giving up could strand a tuple that the attempt has taken. */
async function insist(swarm: Swarm, executor: number, attempt: Attempt): Promise<Span> {
  for (;;) {
    const result = await askOnce(swarm, executor, attempt);
    if (result) return result;
    await sleep(swarm.space.clock, RETRY_DELAY_MS);
  }
}

/** The executor's side. An empty result is recorded too, since the home moves on when it has one. */
export function runAttempt(swarm: Swarm, { id, operation, number, withdraw, binder }: Attempt): Span {
  const { space, map } = swarm;
  const search = parseCommand(operation ?? EMPTY, space.matchers);
  if (!("max" in search)) throw new TupleSpaceError("INVALID_ARGUMENT", "an attempt must be a read, take or claim");
  const nowMs = space.clock.nowMs();
  if (!id) return space.search(search, map.ownPartition, nowMs) ?? EMPTY;
  map.requireOwned(id.home);
  const memo = space.records.open(id, 0);
  if (number < memo.attempt) throw new TupleSpaceError("ABORTED", "a later attempt has replaced this one");
  const earlier = number === memo.attempt ? memo.result : undefined;
  memo.attempt = number;
  memo.binder = binder;
  if (withdraw) {
    space.records.save(memo, EMPTY);
    if (earlier) putBack(swarm, search, earlier, memo.takenAtMs);
  } else if (!earlier) {
    memo.takenAtMs = nowMs;
    space.records.save(memo, space.search(search, map.ownPartition, nowMs) ?? EMPTY);
  }
  return memo.result ?? EMPTY;
}
