import { encode } from "../../protocol/codec.ts";
import { asTupleSpaceError, invalid } from "../../protocol/errors.ts";
import {
  NodeStatus,
  type PeerCall,
  Result,
  Scent,
  type Settings,
  Sighting,
  type Watch,
} from "../../protocol/generated/messages.ts";
import { EMPTY, type Span, sizeOf } from "../../protocol/span.ts";
import { runAttempt } from "./attempts.ts";
import type { Caller } from "./peers.ts";
import { submit } from "./router.ts";
import { ownStatus } from "./status.ts";
import type { Swarm } from "./swarm.ts";
import { answerProbe } from "./sweep.ts";

/** A watch's count only decides how many takers wake at once. */
const WATCH_COUNT_LIMIT = 256;

/** Answers another node. `onSettings` gets the settings that gossip brings. */
export function servePeer(
  swarm: Swarm,
  { kind }: PeerCall,
  caller: Caller,
  onSettings: (settings: Settings) => void,
): void {
  const answer = (result: Span): void => swarm.space.journal.after(() => caller.answer(result), sizeOf(result));
  const fail = (error: unknown): void => caller.fail(asTupleSpaceError(error));
  try {
    switch (kind?.case) {
      case "forward":
        submit(swarm, kind.value, caller, true);
        break;
      case "attempt":
        answer(runAttempt(swarm, kind.value));
        break;
      case "probe":
        answerProbe(swarm, kind.value).then((sighting) => answer(encode(Sighting, sighting)), fail);
        break;
      case "watch":
        watch(swarm, kind.value, caller, answer);
        break;
      case "transfer":
        swarm.inbox.receive(kind.value);
        answer(encode(Scent, swarm.field.ownLoad()));
        break;
      case "gossip":
        if (kind.value.settings) onSettings(kind.value.settings);
        for (const scent of kind.value.scents) swarm.field.absorb(scent);
        caller.answer(EMPTY);
        break;
      case "status":
        answer(encode(NodeStatus, ownStatus(swarm)));
        break;
      default:
        throw invalid("kind", "is not a known peer call");
    }
  } catch (error) {
    fail(error);
  }
}

function watch({ space, map }: Swarm, request: Watch, caller: Caller, answer: (result: Span) => void): void {
  const matcher = space.matchers.of(request.template);
  const look = (): Span | undefined => {
    if (request.read)
      return space.search(
        { kind: "read", space: request.space, matcher, max: 1, leaseMs: 0 },
        map.ownPartition,
        space.clock.nowMs(),
      );
    const count = space.tuples.count(request.space, matcher, WATCH_COUNT_LIMIT);
    return count > 0 ? encode(Result, Result.create({ count })) : undefined;
  };
  let stop: (() => void) | undefined;
  const retry = (): boolean => {
    const result = look();
    if (!result) return false;
    stop?.();
    answer(result);
    return true;
  };
  if (retry()) return;
  stop = space.tuples.waiters.add(request.space, matcher, request.read ? "readers" : "lookouts", retry);
  caller.onLeave(stop);
}
