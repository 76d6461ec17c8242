import { decode } from "../../protocol/codec.ts";
import { Batch, type Change, type Depart, type Hold, type Mark } from "../../protocol/generated/messages.ts";
import { spanOf } from "../../protocol/span.ts";
import type { LocalSpace } from "./local-space.ts";
import { OrderTree } from "./order-tree.ts";
import type { Store } from "./store.ts";
import { NO_SLOT } from "./table.ts";

/** The parts of the log that the swarm keeps. */
export interface TransferState {
  readonly departures: { slot: number; depart: Depart }[];
  readonly marks: { partition: number; mark: Mark }[];
}

/** A partition keeps one mark for each source partition and store. */
export function markKey(target: number, { source, sourceStore }: Omit<Mark, "number">): string {
  return `${target} ${source} ${sourceStore}`;
}

/** One partition's state while its log is replayed. Changes to a row that a trim has cut off are skipped. */
class Replay {
  /** Slots by row. A Map of this size would take several times the memory, just when the node has least to spare. */
  readonly slots = new OrderTree();
  readonly holds = new Map<number, Hold>();
  readonly departures = new Map<number, Depart>();
  readonly marks = new Map<string, Mark>();
  private readonly space: LocalSpace;
  private readonly partition: number;

  constructor(space: LocalSpace, partition: number) {
    this.space = space;
    this.partition = partition;
  }

  apply({ kind }: Change): void {
    if (!kind) throw new Error(`the log of partition ${this.partition} has a change of an unknown kind`);
    if (kind.case === "record") this.space.records.replay(this.partition, kind.value);
    else if (kind.case === "forget") this.space.records.forget(this.partition, kind.value);
    else if (kind.case === "mark") this.marks.set(markKey(this.partition, kind.value), kind.value);
    else this.applyToRow(kind);
  }

  private applyToRow(kind: Extract<Change["kind"], { value: { row: number } }>): void {
    const { tuples } = this.space;
    const { row } = kind.value;
    let slot = NO_SLOT;
    this.slots.scan({ low: row, high: row }, (found) => {
      slot = found;
      return true;
    });
    if (slot === NO_SLOT) {
      if (kind.case === "put") this.slots.insert(row, 0, tuples.adopt(this.partition, kind.value, true));
    } else if (kind.case === "hold") {
      tuples.table.attempts[slot] = kind.value.attempts;
      if (kind.value.claim === 0) this.holds.delete(slot);
      else this.holds.set(slot, kind.value);
    } else if (kind.case === "depart") {
      this.departures.set(slot, kind.value);
    } else if (kind.case === "remove") {
      this.slots.remove(row, 0, slot);
      this.holds.delete(slot);
      this.departures.delete(slot);
      tuples.forget(slot);
    }
  }
}

/** Loads partitions into memory and lets the journal go on from where their logs end. */
export async function recover(space: LocalSpace, store: Store, partitions: number[]): Promise<TransferState> {
  const state: TransferState = { departures: [], marks: [] };
  const holds: [slot: number, hold: Hold][] = [];
  const available: number[] = [];
  for (const partition of partitions) {
    const replay = new Replay(space, partition);
    let lastSequence = 0;
    for await (const { sequence, bytes } of store.load(partition)) {
      const batch = decode(Batch, spanOf(bytes));
      for (const change of batch.changes) replay.apply(change);
      space.stamps.pass(batch.stamp);
      space.journal.storedBytes += bytes.length;
      lastSequence = sequence;
    }
    space.journal.resume(partition, lastSequence);
    for (const mark of replay.marks.values()) state.marks.push({ partition, mark });
    replay.slots.scan({ low: 0, high: Number.POSITIVE_INFINITY }, (slot) => {
      const hold = replay.holds.get(slot);
      const depart = replay.departures.get(slot);
      if (hold) holds.push([slot, hold]);
      else if (depart) state.departures.push({ slot, depart });
      else available.push(slot);
      return false;
    });
  }
  const { stamp } = space.tuples.table;
  for (const slot of available.sort((a, b) => stamp[a] - stamp[b])) space.tuples.show(slot);
  // Last, so that loading does not use up their fresh terms.
  for (const [slot, { claim, leaseMs }] of holds) space.claims.resume(claim, slot, leaseMs);
  return state;
}
