/** A stretch of a buffer. It costs far less to make than a `Buffer` view, and hot paths make one for each tuple. */
export interface Span {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
}

export function spanOf(bytes: Buffer, start = 0, end = bytes.length): Span {
  return { bytes, start, end };
}

export const EMPTY: Span = spanOf(Buffer.alloc(0));

export function sizeOf(span: Span): number {
  return span.end - span.start;
}

export function bufferOf(span: Span): Buffer {
  return span.bytes.subarray(span.start, span.end);
}

/** One character a byte: it serves as a map key, and sorts as the bytes do. */
export function binaryText(span: Span): string {
  return span.bytes.toString("latin1", span.start, span.end);
}

export function copyInto(span: Span, target: Buffer, offset: number): void {
  const { bytes, start, end } = span;
  // Below this size a loop beats the call into the runtime.
  if (end - start < 48) for (let at = start; at < end; at++) target[offset++] = bytes[at];
  else target.set(new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start), offset);
}

/** A copy for keeping, which does not pin the larger buffer that the span points into. */
export function detach(span: Span): Span {
  const bytes = Buffer.allocUnsafeSlow(sizeOf(span));
  copyInto(span, bytes, 0);
  return spanOf(bytes);
}

/** Bytewise order, which for UTF-8 is the order of code points. */
export function compareSpans(a: Span, b: Span): number {
  const shared = Math.min(sizeOf(a), sizeOf(b));
  for (let at = 0; at < shared; at++) {
    const difference = a.bytes[a.start + at] - b.bytes[b.start + at];
    if (difference !== 0) return difference;
  }
  return sizeOf(a) - sizeOf(b);
}

export function startsWith(span: Span, prefix: Span): boolean {
  const size = sizeOf(prefix);
  return sizeOf(span) >= size && compareSpans(spanOf(span.bytes, span.start, span.start + size), prefix) === 0;
}
