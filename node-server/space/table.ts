import { TUPLE_OVERHEAD_BYTES } from "../../protocol/limits.ts";
import { copyInto, EMPTY, type Span, sizeOf } from "../../protocol/span.ts";
import { type Slab, Slabs } from "./slabs.ts";

export const NO_SLOT = -1;

/** The fields of a storage Put, and where the tuple goes. */
export interface NewTuple {
  readonly partition: number;
  readonly keyed: boolean;
  readonly row: number;
  readonly stamp: number;
  readonly origin: number;
  readonly tuple: Span;
  readonly expiresAtMs: number;
  readonly attempts: number;
}

const FIRST_CAPACITY = 1024;

function doubled<Column extends Float64Array | Uint32Array | Uint16Array | Uint8Array>(column: Column): Column {
  const larger = new (column.constructor as new (length: number) => Column)(2 * column.length);
  larger.set(column);
  return larger;
}

/** The tuples on a node, as columns. A tuple is known by its slot, so a million of them are not a million objects. */
export class Table {
  count = 0;
  /** What the tuples cost in memory. */
  bytes = 0;
  row = new Float64Array(FIRST_CAPACITY);
  stamp = new Float64Array(FIRST_CAPACITY);
  /** Zero: never. */
  expiresAtMs = new Float64Array(FIRST_CAPACITY);
  attempts = new Uint32Array(FIRST_CAPACITY);
  origin = new Uint16Array(FIRST_CAPACITY);
  partition = new Uint16Array(FIRST_CAPACITY);
  keyed = new Uint8Array(FIRST_CAPACITY);
  private offset = new Uint32Array(FIRST_CAPACITY);
  private size = new Uint32Array(FIRST_CAPACITY);
  private readonly slab: (Slab | undefined)[] = [];
  private readonly freeSlots: number[] = [];
  private readonly slabs = new Slabs();

  /** Every slot in use is below this. */
  get end(): number {
    return this.slab.length;
  }

  has(slot: number): boolean {
    return this.slab[slot] !== undefined;
  }

  /** Valid until the slot is freed and another tuple is added. */
  tuple(slot: number): Span {
    const start = this.offset[slot];
    return { bytes: this.slab[slot]?.bytes ?? EMPTY.bytes, start, end: start + this.size[slot] };
  }

  hasExpired(slot: number, nowMs: number): boolean {
    return this.expiresAtMs[slot] !== 0 && this.expiresAtMs[slot] <= nowMs;
  }

  leaseLeftMs(slot: number, nowMs: number): number | undefined {
    return this.expiresAtMs[slot] === 0 ? undefined : Math.max(0, this.expiresAtMs[slot] - nowMs);
  }

  add(added: NewTuple): number {
    const slot = this.freeSlots.pop() ?? this.end;
    if (slot === this.row.length) this.grow();
    const { tuple } = added;
    const slab = this.slabs.withRoomFor(sizeOf(tuple));
    this.slab[slot] = slab;
    this.offset[slot] = slab.takeCell();
    this.size[slot] = sizeOf(tuple);
    copyInto(tuple, slab.bytes, this.offset[slot]);
    this.row[slot] = added.row;
    this.stamp[slot] = added.stamp;
    this.expiresAtMs[slot] = added.expiresAtMs;
    this.attempts[slot] = added.attempts;
    this.origin[slot] = added.origin;
    this.partition[slot] = added.partition;
    this.keyed[slot] = added.keyed ? 1 : 0;
    this.count++;
    this.bytes += slab.cellBytes + TUPLE_OVERHEAD_BYTES;
    return slot;
  }

  free(slot: number): void {
    const slab = this.slab[slot];
    if (!slab) throw new Error(`slot ${slot} was freed twice`);
    this.slabs.free(slab, this.offset[slot]);
    this.slab[slot] = undefined;
    this.freeSlots.push(slot);
    this.count--;
    this.bytes -= slab.cellBytes + TUPLE_OVERHEAD_BYTES;
  }

  private grow(): void {
    this.row = doubled(this.row);
    this.stamp = doubled(this.stamp);
    this.expiresAtMs = doubled(this.expiresAtMs);
    this.attempts = doubled(this.attempts);
    this.origin = doubled(this.origin);
    this.partition = doubled(this.partition);
    this.keyed = doubled(this.keyed);
    this.offset = doubled(this.offset);
    this.size = doubled(this.size);
  }
}
