import { totalmem } from "node:os";
import { LEAST_MEMORY_BYTES, MEMORY_SHARE, RUNTIME_BYTES } from "../protocol/limits.ts";

/** The container's memory limit, or else the machine's memory. */
export function availableMemoryBytes(): number {
  return Math.min(process.constrainedMemory() || Number.POSITIVE_INFINITY, totalmem());
}

/** What tuples and retry records may fill in a process that has this much memory. */
export function tupleMemoryBytes(memoryBytes: number): number {
  if (memoryBytes < LEAST_MEMORY_BYTES) {
    throw new Error(
      `a node needs ${LEAST_MEMORY_BYTES / 2 ** 20}Mi of memory, and has ${Math.floor(memoryBytes / 2 ** 20)}Mi`,
    );
  }
  return Math.floor((memoryBytes - RUNTIME_BYTES) * MEMORY_SHARE);
}
