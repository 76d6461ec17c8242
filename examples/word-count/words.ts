import { extname } from "node:path";
import type { FileKind } from "./tuples.ts";

/** Far below the 1 MiB that a tuple may have, which leaves room for the chunk's counts too. */
export const CHUNK_BYTES: number = 32 * 1024;

const KINDS: Record<string, FileKind> = { ".js": "code", ".ts": "code", ".json": "data", ".map": "data" };

export function fileKind(path: string): FileKind {
  return KINDS[extname(path)] ?? "text";
}

export function isBinary(content: Uint8Array): boolean {
  return content.includes(0);
}

/** Cuts between words. Only a word longer than a whole chunk is cut in two. */
export function* splitIntoChunks(content: Uint8Array): Generator<Uint8Array> {
  let rest = content;
  while (rest.length > CHUNK_BYTES) {
    const gap = rest.subarray(0, CHUNK_BYTES).findLastIndex((byte) => !/[a-z]/i.test(String.fromCharCode(byte)));
    const end = gap < 0 ? CHUNK_BYTES : gap + 1;
    yield rest.subarray(0, end);
    rest = rest.subarray(end);
  }
  if (rest.length > 0) yield rest;
}

/** A word is a run of ASCII letters, whatever their case. */
export function countWords(bytes: Uint8Array): Map<string, number> {
  const counts = new Map<string, number>();
  const text = Buffer.from(bytes).toString("latin1").toLowerCase();
  for (const [word] of text.matchAll(/[a-z]+/g)) counts.set(word, (counts.get(word) ?? 0) + 1);
  return counts;
}
