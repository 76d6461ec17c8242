/** What the master and the workers agree on. They share nothing else, not even a file system. */

export const CHUNK = "wordcount.chunk";
export const COUNTS = "wordcount.counts";

/** Workers choose their chunks by this field. */
export type FileKind = "code" | "data" | "text";

export type ChunkFields = {
  /** Keeps the results of one run of the master apart from those of another. */
  run: string;
  chunk: number;
  kind: FileKind;
  bytes: Uint8Array;
};

export type CountsFields = {
  run: string;
  chunk: number;
  /** Above 1 if an earlier claim of the chunk lapsed. */
  attempts: number;
  counts: [word: string, count: number][];
};
