import type { Clock } from "./clock.ts";

/** Counting from 2020 keeps a stamp within the 53 bits of a double until 2089. */
const ORIGIN_MS = Date.UTC(2020, 0);
const STAMPS_PER_MS = 4096;

/** Issues numbers that rise on one node and follow the clock, so that tuples from different nodes have an order. */
export class Stamps {
  last = 0;
  private readonly clock: Clock;

  constructor(clock: Clock) {
    this.clock = clock;
  }

  next(): number {
    this.last = Math.max(this.last + 1, (this.clock.nowMs() - ORIGIN_MS) * STAMPS_PER_MS);
    return this.last;
  }

  /** Makes later stamps higher than one that was issued before a restart. */
  pass(stamp: number): void {
    this.last = Math.max(this.last, stamp);
  }
}

/** What the id of a tuple or of a claim is made of. */
export interface StampedId {
  stamp: number;
  partition: number;
}

const DIGITS = Array.from("0123456789abcdef", (digit) => digit.charCodeAt(0));
const text = Buffer.from("00000000000000-0000");
const SEVEN_DIGITS = 2 ** 28;

function putDigits(value: number, start: number, end: number): void {
  for (let at = end - 1, rest = value; at >= start; at--, rest >>= 4) text[at] = DIGITS[rest & 15];
}

/** Fixed-width hexadecimal. `toString(16)` on a number this large is several times slower. */
export function formatId(stamp: number, partition: number): string {
  const high = Math.floor(stamp / SEVEN_DIGITS);
  putDigits(high, 0, 7);
  putDigits(stamp - high * SEVEN_DIGITS, 7, 14);
  putDigits(partition, 15, 19);
  return text.toString("latin1");
}

function readDigits(id: string, start: number, end: number): number {
  let value = 0;
  for (let at = start; at < end; at++) {
    const code = id.charCodeAt(at);
    value = value * 16 + (code >= 48 && code <= 57 ? code - 48 : code >= 97 && code <= 102 ? code - 87 : Number.NaN);
  }
  return value;
}

export function parseId(id: string): StampedId | undefined {
  const stamp = readDigits(id, 0, 14);
  const partition = readDigits(id, 15, 19);
  return id.length === text.length && id[14] === "-" && stamp + partition >= 0 ? { stamp, partition } : undefined;
}
