import { decode } from "../../protocol/codec.ts";
import { Result } from "../../protocol/generated/messages.ts";
import { EMPTY, type Span, sizeOf } from "../../protocol/span.ts";
import type { Search } from "../space/command.ts";
import { firstStop } from "./ants.ts";
import { attemptAt } from "./attempts.ts";
import type { Execution } from "./execution.ts";
import { restoreTuple } from "./placement.ts";
import type { Swarm } from "./swarm.ts";
import { locateMatch } from "./sweep.ts";

type Release = (swarm: Swarm, claimId: string) => void;

/** A read, take or claim at its home: here first, then where the scent leads, then waiting, and last the sweep. */
export class Searcher {
  private readonly swarm: Swarm;
  private readonly execution: Execution;
  private readonly search: Search;
  private readonly release: Release;

  constructor(swarm: Swarm, execution: Execution, search: Search, release: Release) {
    this.swarm = swarm;
    this.execution = execution;
    this.search = search;
    this.release = release;
  }

  start(elapsedMs: number): void {
    // A request that is bound to an executor may have taken effect there, so that comes first.
    if (this.execution.memo?.executor === undefined && this.tryHere()) return;
    const timeoutAtMs = this.swarm.space.clock.steadyMs() + this.search.timeoutMs - elapsedMs;
    this.pursue(timeoutAtMs).catch((error) => this.execution.fail(error));
  }

  private async pursue(timeoutAtMs: number): Promise<void> {
    const { swarm, execution, search } = this;
    const first = execution.memo?.executor ?? this.followScent();
    if (first !== undefined) await this.tryAt(first);
    while (!execution.settled && !this.tryHere()) {
      const remainingMs = timeoutAtMs - swarm.space.clock.steadyMs();
      if (remainingMs > 0) {
        await this.wait(remainingMs);
        continue;
      }
      const node = swarm.map.members.length === 1 ? undefined : await locateMatch(swarm, execution, search);
      if (execution.settled) return;
      if (node === undefined) return execution.finish(EMPTY);
      if (node !== swarm.map.self) await this.tryAt(swarm.map.members[node].partition);
    }
  }

  private followScent(): number | undefined {
    const { field, map, peers, hunts, random } = this.swarm;
    const trace = field.knownTrace(this.search.space, this.search.matcher.type);
    if (!trace || hunts.isOn(this.search)) return undefined;
    const reachable = map.others.filter((other) => peers.isUp(other));
    const node = firstStop(trace, reachable, random);
    return node === undefined ? undefined : map.members[node].partition;
  }

  private tryHere(): boolean {
    const result = this.swarm.space.search(this.search, this.swarm.map.ownPartition);
    if (result) this.execution.finish(result, () => this.undo(result));
    return result !== undefined;
  }

  private tryAt(executor: number): Promise<void> {
    const { execution } = this;
    // An earlier execution made the binding and may have delivered its result, so that must never be undone.
    const resumed = execution.memo?.executor !== undefined;
    return execution.pin(async () => {
      const result = await attemptAt(this.swarm, executor, this.search, execution.memo);
      // The binding stays as the record: a retry asks the executor again.
      if (sizeOf(result) > 0) execution.deliver(result, resumed ? undefined : () => this.undo(result));
      else this.clearRecord();
    });
  }

  /** Resolves when the search has settled, has tried another node, or has waited for `remainingMs`. */
  private wait(remainingMs: number): Promise<void> {
    const { execution, search } = this;
    const { space, map, hunts } = this.swarm;
    return new Promise((resolve) => {
      const stop = (then?: () => Promise<void>): Promise<void> | undefined => {
        execution.onSettled = undefined;
        for (const end of ends) end();
        const next = then?.();
        resolve(next);
        return next;
      };
      const wake = (node: number, result: Span): Promise<void> | undefined => {
        if (search.kind !== "read") return stop(() => this.tryAt(map.members[node].partition));
        execution.deliver(result);
        return undefined;
      };
      const role = search.kind === "read" ? "readers" : "takers";
      const ends = [
        space.tuples.waiters.add(search.space, search.matcher, role, () => this.tryHere()),
        space.clock.after(remainingMs, stop),
        hunts.join(search, wake),
      ];
      execution.onSettled = stop;
    });
  }

  /** No one heard the answer, so the tuples go back and a retry starts afresh. */
  private undo(result: Span): void {
    const { kind, space } = this.search;
    if (kind === "read") return;
    this.clearRecord();
    for (const match of decode(Result, result).matches) {
      if (kind === "take") restoreTuple(this.swarm, space, match);
      else this.release(this.swarm, match.claimId);
    }
    this.swarm.space.tuples.waiters.serve();
  }

  private clearRecord(): void {
    if (this.execution.memo) this.execution.memo.executor = undefined;
    this.execution.record(undefined);
  }
}
