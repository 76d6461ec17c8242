import { TupleSpaceError } from "../../protocol/errors.ts";
import type { Clock } from "./clock.ts";
import type { Journal } from "./journal.ts";
import { formatId, type StampedId, type Stamps } from "./stamps.ts";
import type { Tuples } from "./tuples.ts";

/** A check visits every claim, so a run of lapses shares one. */
const MIN_CHECK_GAP_MS = 20;

export interface Claim {
  readonly stamp: number;
  readonly slot: number;
  leaseMs: number;
  /** On the steady clock. It is not stored: a restart gives the claim a fresh term, since its worker could not extend. */
  lapsesAtMs: number;
}

/** The hidden tuples that workers hold under a lease. */
export class Claims {
  private readonly byStamp = new Map<number, Claim>();
  private nextCheckAtMs = Number.POSITIVE_INFINITY;
  private cancelCheck: (() => void) | undefined;
  private readonly tuples: Tuples;
  private readonly journal: Journal;
  private readonly clock: Clock;
  private readonly stamps: Stamps;

  constructor(tuples: Tuples, journal: Journal, clock: Clock, stamps: Stamps) {
    this.tuples = tuples;
    this.journal = journal;
    this.clock = clock;
    this.stamps = stamps;
  }

  get size(): number {
    return this.byStamp.size;
  }

  /** Claims a hidden tuple and returns the claim's id. */
  grant(slot: number, leaseMs: number): string {
    const { table } = this.tuples;
    table.attempts[slot]++;
    const claim = this.resume(this.stamps.next(), slot, leaseMs);
    this.log(claim, claim.stamp);
    return formatId(claim.stamp, table.partition[slot]);
  }

  /** Starts a claim's term without logging it. */
  resume(stamp: number, slot: number, leaseMs: number): Claim {
    const claim = { stamp, slot, leaseMs, lapsesAtMs: 0 };
    this.startTerm(claim);
    this.byStamp.set(stamp, claim);
    return claim;
  }

  /** The claim, if it still holds. */
  require({ stamp, partition }: StampedId): Claim {
    const claim = this.byStamp.get(stamp);
    if (claim && claim.lapsesAtMs > this.clock.steadyMs() && this.tuples.table.partition[claim.slot] === partition) {
      return claim;
    }
    const message = `claim ${formatId(stamp, partition)} has lapsed, or was completed or released`;
    throw new TupleSpaceError("FAILED_PRECONDITION", message);
  }

  complete(claim: Claim): void {
    this.byStamp.delete(claim.stamp);
    this.tuples.remove(claim.slot);
  }

  /** The caller must run `waiters.serve`. */
  release(claim: Claim): void {
    this.byStamp.delete(claim.stamp);
    this.log(claim, 0);
    this.tuples.show(claim.slot);
  }

  /** Undoes a claim that reached no worker, unless it has lapsed. The caller must run `waiters.serve`. */
  revoke({ stamp }: StampedId): void {
    const claim = this.byStamp.get(stamp);
    if (!claim) return;
    this.tuples.table.attempts[claim.slot]--;
    this.release(claim);
  }

  extend(claim: Claim, leaseMs: number): void {
    claim.leaseMs = leaseMs;
    this.startTerm(claim);
    this.log(claim, claim.stamp);
  }

  *restate(): Generator<void> {
    for (const claim of [...this.byStamp.values()])
      if (this.byStamp.has(claim.stamp)) yield this.log(claim, claim.stamp);
  }

  private startTerm(claim: Claim): void {
    claim.lapsesAtMs = this.clock.steadyMs() + claim.leaseMs;
    this.checkBy(claim.lapsesAtMs);
  }

  private checkBy(atMs: number): void {
    if (atMs >= this.nextCheckAtMs) return;
    this.nextCheckAtMs = atMs;
    this.cancelCheck?.();
    this.cancelCheck = this.clock.after(atMs - this.clock.steadyMs(), () => this.lapse());
  }

  /** Gives back the tuples whose claims have lapsed. Nearly all claims end sooner, so they are not kept in order. */
  private lapse(): void {
    const steadyMs = this.clock.steadyMs();
    let nextAtMs = Number.POSITIVE_INFINITY;
    for (const claim of this.byStamp.values()) {
      if (claim.lapsesAtMs <= steadyMs) this.release(claim);
      else nextAtMs = Math.min(nextAtMs, claim.lapsesAtMs);
    }
    this.nextCheckAtMs = Number.POSITIVE_INFINITY;
    this.checkBy(Math.max(nextAtMs, steadyMs + MIN_CHECK_GAP_MS));
    this.tuples.waiters.serve();
  }

  private log({ slot, leaseMs }: Claim, claim: number): void {
    const { table } = this.tuples;
    const hold = { row: table.row[slot], claim, leaseMs, attempts: table.attempts[slot] };
    this.journal.log(table.partition[slot], { case: "hold", value: hold });
  }
}
