import { invalid, type TupleSpaceError } from "./errors.ts";
import type { Span } from "./span.ts";

const scratch = new Float64Array(1);
const scratchBytes = new Uint8Array(scratch.buffer);

// Types, spaces and field names repeat, and finding one here is quicker than decoding it.
const recentNames: string[] = new Array(2048).fill("");
const MAX_RECENT_NAME_BYTES = 16;

const MAX_LENGTH_BYTES = 5;

export function malformed(): TupleSpaceError {
  return invalid("", "is not well-formed protobuf");
}

/** Reads the protobuf wire format in place. */
export class Reader {
  readonly bytes: Buffer;
  position: number;
  private readonly end: number;
  private readonly maxItems: number;

  constructor(span: Span, maxItems = Number.POSITIVE_INFINITY) {
    this.bytes = span.bytes;
    this.position = span.start;
    this.end = span.end;
    this.maxItems = maxItems;
  }

  /** Whether a message that ends at `end` has another field. */
  more(end: number): boolean {
    if (this.position > end) throw malformed();
    return this.position < end;
  }

  append<T>(list: T[], item: T): void {
    if (list.push(item) > this.maxItems) throw invalid("", `has a list of more than ${this.maxItems} items`);
  }

  byte(): number {
    return this.bytes[this.position++];
  }

  /** Exact up to 2^53. It stops at 2^63, because rounding to 2^64 would give a number that cannot be written again. */
  uint(): number {
    let byte = this.bytes[this.position++];
    if (byte < 128) return byte;
    let value = byte & 127;
    for (let scale = 128; scale <= 2 ** 63; scale *= 128) {
      byte = this.bytes[this.position++];
      value += (byte & 127) * scale;
      if (byte < (scale < 2 ** 63 ? 128 : 2)) return Math.min(value, 2 ** 63);
    }
    throw malformed();
  }

  int(): number {
    const start = this.position;
    const value = this.uint();
    if (value < 2 ** 63) return value;
    this.position = start;
    return Number(this.bigint());
  }

  bigint(): bigint {
    const start = this.position;
    const rough = this.uint();
    if (rough <= Number.MAX_SAFE_INTEGER) return BigInt(rough);
    let value = 0n;
    for (let at = this.position - 1; at >= start; at--) value = (value << 7n) | BigInt(this.bytes[at] & 127);
    return BigInt.asIntN(64, value);
  }

  bool(): boolean {
    return this.uint() !== 0;
  }

  double(): number {
    for (let at = 0; at < 8; at++) scratchBytes[at] = this.bytes[this.position + at];
    this.position += 8;
    return scratch[0];
  }

  /** Reads a length and returns where the field ends. */
  enter(): number {
    const start = this.position;
    const end = this.uint() + this.position;
    if (end > this.end || this.position - start > MAX_LENGTH_BYTES) throw malformed();
    return end;
  }

  span(): Span {
    const end = this.enter();
    const start = this.position;
    this.position = end;
    return { bytes: this.bytes, start, end };
  }

  string(): string {
    return textOf(this.span());
  }

  skip(tag: number): void {
    const wireType = tag & 7;
    if (wireType === 0) this.uint();
    else if (wireType === 1) this.position += 8;
    else if (wireType === 2) this.position = this.enter();
    else if (wireType === 5) this.position += 4;
    else throw malformed();
  }
}

export function textOf({ bytes, start, end }: Span): string {
  if (end - start > MAX_RECENT_NAME_BYTES) return bytes.toString("utf8", start, end);
  let hash = 0;
  for (let at = start; at < end; at++) hash = (Math.imul(hash, 31) + bytes[at]) | 0;
  const place = hash & (recentNames.length - 1);
  const recent = recentNames[place];
  if (recent.length === end - start) {
    let at = start;
    while (at < end && bytes[at] < 128 && bytes[at] === recent.charCodeAt(at - start)) at++;
    if (at === end) return recent;
  }
  recentNames[place] = bytes.toString("utf8", start, end);
  return recentNames[place];
}
