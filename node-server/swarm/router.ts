import { encode } from "../../protocol/codec.ts";
import { asTupleSpaceError, invalid } from "../../protocol/errors.ts";
import { Forward, Operation, ReleaseRequest, type RequestId, Result } from "../../protocol/generated/messages.ts";
import { DEFAULT_PATIENCE_MS } from "../../protocol/limits.ts";
import { EMPTY, sizeOf } from "../../protocol/span.ts";
import { type ClaimChange, type Command, parseCommand, type Search, type Write } from "../space/command.ts";
import { fingerprintOf } from "../space/fingerprint.ts";
import { hashText } from "../space/hash.ts";
import { changeClaims, write } from "./changes.ts";
import { Execution } from "./execution.ts";
import { forward } from "./forward.ts";
import type { Caller } from "./peers.ts";
import { Searcher } from "./search.ts";
import { swarmStatus } from "./status.ts";
import type { Swarm } from "./swarm.ts";
import { countMatches } from "./sweep.ts";

type Changing = Write | Search | ClaimChange;

/** The one way in for every operation, whether it came as a unary call, on a client's stream or from a peer. */
export function submit(swarm: Swarm, request: Forward, caller: Caller, fromPeer = false): void {
  try {
    const command = parseCommand(request.operation ?? EMPTY, swarm.space.matchers);
    const limitMs = request.deadlineMs || ("timeoutMs" in command ? command.timeoutMs : 0) + DEFAULT_PATIENCE_MS;
    if (command.kind === "read" || command.kind === "count" || command.kind === "status") {
      run(swarm, command, request, new Execution(swarm, undefined, caller), caller, limitMs);
      return;
    }
    const home = homeOf(swarm, command, request.id);
    const id = idOf(command, request.id, home);
    if (fromPeer) swarm.map.requireOwned(home);
    if (!swarm.map.owns(home)) {
      void forward(swarm, { ...request, id }, home, limitMs, caller);
      return;
    }
    const memo = id && swarm.space.records.open(id, command.requestId === "" ? 0 : fingerprintOf(command));
    if (memo?.running) {
      memo.running.join(caller);
      memo.running.attend(caller, limitMs - request.elapsedMs);
    } else if (memo?.result) {
      const { result } = memo;
      swarm.space.journal.after(() => caller.answer(result), sizeOf(result));
    } else {
      run(swarm, command, request, new Execution(swarm, memo, caller), caller, limitMs);
    }
  } catch (error) {
    caller.fail(asTupleSpaceError(error));
  }
}

/** The partition that decides a request. It follows from the request alone, so every node finds the same one. */
function homeOf({ map }: Swarm, command: Changing, id: RequestId | undefined): number {
  if ("claims" in command) {
    const { partition } = command.claims[0];
    if (!map.has(partition)) throw invalid("claim_id", "is not from this swarm");
    return partition;
  }
  if (command.requestId !== "") return map.partitionOfHash(hashText(command.requestId));
  return id?.home ?? map.ownPartition;
}

function idOf({ requestId }: Changing, id: RequestId | undefined, home: number): RequestId | undefined {
  // The prefix keeps callers' ids apart from the names of sessions.
  if (requestId !== "") return { session: `#${requestId}`, slot: 0, sequence: 0, home };
  return !id || id.home === home ? id : { ...id, home };
}

function run(
  swarm: Swarm,
  command: Command,
  request: Forward,
  execution: Execution,
  caller: Caller,
  limitMs: number,
): void {
  try {
    start(swarm, command, execution, request.elapsedMs);
  } catch (error) {
    execution.fail(error);
  }
  if (!execution.settled) execution.attend(caller, limitMs - request.elapsedMs);
}

function start(swarm: Swarm, command: Command, execution: Execution, elapsedMs: number): void {
  switch (command.kind) {
    case "write":
      write(swarm, execution, command);
      break;
    case "read":
    case "take":
    case "claim":
      new Searcher(swarm, execution, command, releaseUnheard).start(elapsedMs);
      break;
    case "count":
      report(
        execution,
        countMatches(swarm, execution, command).then((count) => ({ count })),
      );
      break;
    case "status":
      report(
        execution,
        swarmStatus(swarm).then((nodes) => ({ nodes })),
      );
      break;
    default:
      changeClaims(swarm, execution, command);
  }
}

function report(execution: Execution, fields: Promise<Partial<Result>>): void {
  fields.then(
    (result) => execution.settled || execution.deliver(encode(Result, Result.create(result))),
    (error) => execution.fail(error),
  );
}

/** Gives back a claim that reached no worker. If this fails, the claim still lapses. */
function releaseUnheard(swarm: Swarm, claimId: string): void {
  const kind = { case: "release", value: ReleaseRequest.create({ claimId }) } as const;
  const done = (): void => {
    nobody.gone = true;
  };
  const nobody = { gone: false, answer: done, fail: done, onLeave: (): void => {} };
  submit(swarm, Forward.create({ operation: encode(Operation, Operation.create({ kind })) }), nobody);
}
