import { asTupleSpaceError, cancelledError, TupleSpaceError } from "../../protocol/errors.ts";
import { EMPTY, type Span, sizeOf } from "../../protocol/span.ts";
import { isBlank, type Memo } from "../space/records.ts";
import type { Caller } from "./peers.ts";
import { type Swarm, unreachedIds } from "./swarm.ts";

/** A request that is running at its home. A retry joins it as one more caller, and it ends when the last has left. */
export class Execution {
  /** Its outcome is fixed, though the answer may still be behind the gate. */
  settled = false;
  /** Stops whatever it is waiting for. */
  onSettled: (() => void) | undefined;
  readonly memo: Memo<Execution> | undefined;
  private callers: Caller[];
  private cancelled = false;
  private pinned = false;
  private timers: (() => void)[] | undefined;
  private readonly swarm: Swarm;

  constructor(swarm: Swarm, memo: Memo<Execution> | undefined, caller: Caller) {
    this.swarm = swarm;
    this.memo = memo;
    this.callers = [caller];
    if (memo) memo.running = this;
  }

  get hasCallers(): boolean {
    return this.callers.some((caller) => !caller.gone);
  }

  join(caller: Caller): void {
    this.callers.push(caller);
  }

  /** Watches a caller that has to wait, for its deadline and for its leaving. */
  attend(caller: Caller, remainingMs: number): void {
    const drop = (): void => {
      this.callers = this.callers.filter((other) => other !== caller);
      this.review();
    };
    this.timers ??= [];
    this.timers.push(
      this.swarm.space.clock.after(remainingMs, () => {
        caller.fail(overdue(this.swarm));
        drop();
      }),
    );
    caller.onLeave((cancelled) => (cancelled ? this.cancel() : drop()));
  }

  /** Ends it for all callers, unless it has taken effect or turns out to have. */
  cancel(): void {
    this.cancelled = true;
    this.review();
  }

  /** Keeps it going, callers or none, while `step` may be taking effect on another node. */
  async pin(step: () => Promise<void>): Promise<void> {
    this.pinned = true;
    await step().catch((error) => this.fail(error));
    this.pinned = false;
    this.review();
  }

  record(result: Span | undefined): void {
    if (this.memo) this.swarm.space.records.save(this.memo, result);
  }

  recordWithdrawal(): void {
    if (this.memo) this.memo.withdrawn = true;
    this.record(undefined);
  }

  /** The request has had no effect, so a retry starts afresh. */
  clearRecord(): void {
    if (this.memo) Object.assign(this.memo, { executor: undefined, withdrawn: false });
    this.record(undefined);
  }

  /** Answers at once. The result must have passed a gate, this node's or another's. */
  answer(result: Span): void {
    this.settle();
    this.end();
    for (const caller of this.callers) caller.answer(result);
  }

  /** Answers once all earlier changes are durable. If no caller is left by then, `undo` runs. */
  deliver(result: Span, undo?: () => void): void {
    this.settle();
    this.swarm.space.journal.after(() => {
      const unheard = undo && !this.hasCallers;
      this.answer(result);
      if (unheard) undo();
    }, sizeOf(result));
  }

  finish(result: Span, undo?: () => void): void {
    this.record(result);
    this.deliver(result, undo);
  }

  /** A refusal waits behind the gate too: "the claim has lapsed" shows a change. */
  fail(error: unknown): void {
    if (this.settled) return;
    this.settle();
    this.swarm.space.journal.after(() => {
      this.end();
      for (const caller of this.callers) caller.fail(asTupleSpaceError(error));
    });
  }

  private review(): void {
    if (this.settled || this.pinned) return;
    if (this.cancelled) {
      // The record keeps a delayed copy from taking a tuple after all. A caller's own id stays free for a repeat.
      if (this.memo?.sequence) this.record(EMPTY);
      this.fail(cancelledError());
    } else if (this.callers.length === 0) {
      this.settle();
      this.end();
    }
  }

  private settle(): void {
    this.settled = true;
    this.onSettled?.();
  }

  private end(): void {
    const { memo } = this;
    if (memo) memo.running = undefined;
    // Otherwise a producer that keeps trying a full node would keep it full with the blank records of its refusals.
    if (memo?.sequence === 0 && isBlank(memo)) {
      this.swarm.space.records.forget(memo.home, memo);
    }
    if (this.timers) for (const cancel of this.timers) cancel();
  }
}

function overdue(swarm: Swarm): TupleSpaceError {
  const down = unreachedIds(swarm);
  return down.length > 0
    ? new TupleSpaceError("UNAVAILABLE", `the deadline passed while waiting for ${down.join(", ")}`)
    : new TupleSpaceError("DEADLINE_EXCEEDED", "the deadline passed before the call was done");
}
