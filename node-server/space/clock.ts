/** Time as the node sees it. It is passed in, so that the same code runs on a simulated clock. */
export interface Clock {
  /** Milliseconds since 1970. Leases use it, because they outlast a restart. */
  nowMs(): number;
  /** Never goes back. Timeouts use it. */
  steadyMs(): number;
  /** Runs `task` after a delay, which may be infinite. Returns a function that cancels it. */
  after(delayMs: number, task: () => void): () => void;
  /** Runs `task` once the input at hand has been dealt with. */
  defer(task: () => void): void;
}

export function sleep(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}
