import { EMPTY, type Span } from "../../protocol/span.ts";
import type { Search } from "../space/command.ts";
import { firstStop } from "./ants.ts";
import { attemptAt } from "./attempts.ts";
import type { Execution } from "./execution.ts";
import { putBack } from "./put-back.ts";
import type { Swarm } from "./swarm.ts";
import { locateMatch } from "./sweep.ts";

/** A read, take or claim at its home: here first, then where the scent leads, then waiting, and last the sweep. */
export class Searcher {
  private readonly swarm: Swarm;
  private readonly execution: Execution;
  private readonly search: Search;

  constructor(swarm: Swarm, execution: Execution, search: Search) {
    this.swarm = swarm;
    this.execution = execution;
    this.search = search;
  }

  start(elapsedMs: number): void {
    // A request that is bound to an executor may have taken effect there, so that comes first.
    if (this.execution.memo?.executor === undefined && this.tryHere()) return;
    const timeoutAtMs = this.swarm.space.clock.steadyMs() + this.search.timeoutMs - elapsedMs;
    this.pursue(timeoutAtMs).catch((error) => this.execution.fail(error));
  }

  /** Undoes what the request took, if anything, and keeps it from running later. */
  withdraw(): void {
    const { swarm, execution } = this;
    const { result, executor, takenAtMs = 0 } = execution.memo ?? {};
    if (executor === undefined) {
      execution.finish(EMPTY);
      if (result) putBack(swarm, this.search, result, takenAtMs);
      return;
    }
    execution.recordWithdrawal();
    void this.tryAt(executor).then(() => execution.settled || execution.finish(EMPTY));
  }

  private async pursue(timeoutAtMs: number): Promise<void> {
    const { swarm, execution, search } = this;
    const first = execution.memo?.executor ?? this.followScent();
    // This node is searched again only after a pause, in which a match may have come.
    const stillWanting = (): boolean => !execution.settled && !this.tryHere();
    if (first !== undefined) {
      await this.tryAt(first);
      if (!stillWanting()) return;
    }
    do {
      const remainingMs = timeoutAtMs - swarm.space.clock.steadyMs();
      if (remainingMs > 0) {
        await this.wait(remainingMs);
        continue;
      }
      const node = swarm.map.members.length === 1 ? undefined : await locateMatch(swarm, execution, search);
      if (execution.settled) return;
      if (node === undefined) return execution.finish(EMPTY);
      if (node !== swarm.map.self) await this.tryAt(swarm.map.members[node].partition);
    } while (stillWanting());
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
    const { swarm, execution, search } = this;
    const nowMs = swarm.space.clock.nowMs();
    const result = swarm.space.search(search, swarm.map.ownPartition, nowMs);
    if (!result) return false;
    if (execution.memo && search.kind === "take") execution.memo.takenAtMs = nowMs;
    execution.finish(result, () => {
      execution.clearRecord();
      putBack(swarm, search, result, nowMs);
    });
    return true;
  }

  private tryAt(executor: number): Promise<void> {
    return this.execution.pin(() => attemptAt(this.swarm, this.execution, this.search, executor));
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
        execution.answer(result);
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
}
