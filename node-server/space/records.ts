import { invalid, TupleSpaceError } from "../../protocol/errors.ts";
import type { RequestId, RetryRecord } from "../../protocol/generated/messages.ts";
import { MAX_OPEN_CALLS, RECORD_OVERHEAD_BYTES, RETRY_WINDOW_MS } from "../../protocol/limits.ts";
import { detach, EMPTY, type Span, sizeOf } from "../../protocol/span.ts";
import type { Journal } from "./journal.ts";

/** What a partition remembers of a request. `running` is the work in progress, if any, and is not stored. */
export interface Memo<Running> extends RetryRecord {
  readonly home: number;
  running: Running | undefined;
  /** The value of `Records.ageMs` when it was last used. */
  usedAtMs: number;
  /** The client has confirmed the answer, or moved on to a later request. */
  acknowledged: boolean;
}

const costOf = (result: Span | undefined): number => (result ? sizeOf(result) : 0);

/**
 * Retry records, by partition, session and slot. A slot holds only its latest request, so a busy client needs as many
 * records as it has calls in flight. A plain request id is a session with one slot and sequence zero.
 */
export class Records<Running> {
  bytes = 0;
  /** Advanced by `expire` alone, so that time in which the node was down or frozen does not count. */
  private ageMs = 0;
  private readonly partitions = new Map<number, Map<string, (Memo<Running> | undefined)[]>>();
  private readonly journal: Journal;
  private readonly limitBytes: number;

  constructor(journal: Journal, limitBytes: number) {
    this.journal = journal;
    this.limitBytes = limitBytes;
  }

  /** The request's record, blank if the request is new. */
  open(id: RequestId, fingerprint: number): Memo<Running> {
    if (id.slot >= MAX_OPEN_CALLS) throw invalid("slot", `must be below ${MAX_OPEN_CALLS}`);
    const earlier = this.partitions.get(id.home)?.get(id.session)?.[id.slot];
    if (!earlier && this.bytes > this.limitBytes) {
      throw new TupleSpaceError("RESOURCE_EXHAUSTED", "the node's memory for retry records is full");
    }
    if (!earlier || earlier.sequence < id.sequence) return this.replace(id, fingerprint);
    if (earlier.sequence > id.sequence || earlier.acknowledged) {
      throw new TupleSpaceError("ABORTED", "the request has been answered and acknowledged");
    }
    if (earlier.fingerprint !== fingerprint) {
      // A request that was refused left nothing behind, so its id is free for a corrected one.
      if (!earlier.result && !earlier.running && earlier.executor === undefined) return this.replace(id, fingerprint);
      throw invalid("request_id", "was used before for a different request");
    }
    earlier.usedAtMs = this.ageMs;
    return earlier;
  }

  /** Logs the record with this result. The changes that it describes must be logged in the same breath. */
  save(memo: Memo<Running>, result: Span | undefined): void {
    if (memo.acknowledged) return;
    // The record of a plain request id lasts for minutes, so it must not pin the chunk that the result lies in.
    this.setResult(memo, result && memo.sequence === 0 ? detach(result) : result);
    memo.usedAtMs = this.ageMs;
    this.journal.log(memo.home, { case: "record", value: memo });
  }

  replay(home: number, { session, slot, sequence, attempt, executor, result, fingerprint }: RetryRecord): void {
    const memo = this.replace({ session, slot, sequence, home }, fingerprint);
    memo.attempt = attempt;
    memo.executor = executor;
    this.setResult(memo, result && detach(result));
  }

  /** Drops the answers that a client has confirmed. The records stay, to refuse delayed copies of their requests. */
  acknowledge(session: string, below: number): void {
    for (const sessions of this.partitions.values()) {
      sessions.get(session)?.forEach((memo) => {
        if (memo && !memo.running && memo.sequence < below) this.retire(memo);
      });
    }
  }

  /** Drops the records that have not been used for the retry window. */
  expire(elapsedMs: number): void {
    for (const sessions of this.partitions.values()) {
      for (const [session, slots] of sessions) {
        slots.forEach((memo, slot) => {
          if (!memo || memo.running || this.ageMs - memo.usedAtMs < RETRY_WINDOW_MS) return;
          this.retire(memo);
          this.bytes -= RECORD_OVERHEAD_BYTES;
          slots[slot] = undefined;
        });
        if (!slots.some(Boolean)) sessions.delete(session);
      }
    }
    this.ageMs += elapsedMs;
  }

  *restate(): Generator<void> {
    for (const sessions of this.partitions.values()) {
      for (const slots of sessions.values()) {
        for (const memo of slots) {
          if (!memo) continue;
          const value = memo.acknowledged ? { ...memo, result: EMPTY } : memo;
          yield this.journal.log(memo.home, { case: "record", value });
        }
      }
    }
  }

  private replace({ session, slot, sequence, home }: RequestId, fingerprint: number): Memo<Running> {
    const slots = this.slotsOf(home, session);
    const earlier = slots[slot];
    if (earlier) this.retire(earlier);
    else this.bytes += RECORD_OVERHEAD_BYTES;
    slots[slot] = {
      session,
      slot,
      sequence,
      attempt: 0,
      executor: undefined,
      result: undefined,
      fingerprint,
      home,
      running: undefined,
      usedAtMs: this.ageMs,
      acknowledged: false,
    };
    return slots[slot];
  }

  private slotsOf(home: number, session: string): (Memo<Running> | undefined)[] {
    const known = this.partitions.get(home)?.get(session);
    if (known) return known;
    const slots = new Array<Memo<Running> | undefined>(1);
    this.partitions.set(home, (this.partitions.get(home) ?? new Map()).set(session, slots));
    return slots;
  }

  private retire(memo: Memo<Running>): void {
    this.setResult(memo, undefined);
    memo.acknowledged = true;
  }

  private setResult(memo: Memo<Running>, result: Span | undefined): void {
    this.bytes += costOf(result) - costOf(memo.result);
    memo.result = result;
  }
}
