import { totalmem } from "node:os";

/** The container's memory limit, or else the machine's memory. */
export function availableMemoryBytes(): number {
  return Math.min(process.constrainedMemory() || Number.POSITIVE_INFINITY, totalmem());
}
