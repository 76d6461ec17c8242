// A cycle writes a 100-byte task, claims one and completes it, each awaited.

import type { Redis } from "ioredis";
import type { Space } from "../client/index.ts";

export const BATCH = 100;
const TEMPLATE = { type: "task" };
const STREAM = "tasks";
const GROUP = "workers";

/** Runs some cycles and says how many. */
type Cycles = () => Promise<number>;

export interface Contender {
  readonly singly: Cycles;
  readonly inBatches: Cycles;
  /** The tasks that are still stored, which must be none after a round. */
  leftOver(): Promise<number>;
}

let tasks = 0;

function nextPayload(): string {
  return String(tasks++).padEnd(100, "x");
}

function checked(payload: unknown): void {
  if (typeof payload !== "string" || payload.length !== 100) throw new Error(`a claim brought ${payload}`);
}

export function tupleSpaceContender(space: Space): Contender {
  const nextTask = (): { type: string; fields: { payload: string } } => ({
    type: "task",
    fields: { payload: nextPayload() },
  });
  return {
    async singly() {
      await space.write(nextTask());
      const claim = await space.claim(TEMPLATE);
      checked(claim?.tuple.fields.payload);
      await claim?.complete();
      return 1;
    },
    async inBatches() {
      await space.writeMany(Array.from({ length: BATCH }, nextTask));
      const claims = await space.claimMany(TEMPLATE, { max: BATCH });
      for (const claim of claims) checked(claim.tuple.fields.payload);
      await space.completeMany(claims);
      return claims.length;
    },
    leftOver: async () => (await space.status()).nodes.reduce((sum, node) => sum + node.tuples, 0),
  };
}

export async function redisContender(redis: Redis): Promise<Contender> {
  await redis.xgroup("CREATE", STREAM, GROUP, "0", "MKSTREAM");
  const claimAndComplete = async (count: number): Promise<number> => {
    const reply = await redis.xreadgroup("GROUP", GROUP, "worker", "COUNT", count, "STREAMS", STREAM, ">");
    const [[, entries]] = reply as [string, [id: string, fields: string[]][]][];
    for (const [, fields] of entries) checked(fields[1]);
    const ids = entries.map(([id]) => id);
    // Both in one round trip, which is Redis at its best.
    await Promise.all([redis.xack(STREAM, GROUP, ...ids), redis.xdel(STREAM, ...ids)]);
    return ids.length;
  };
  return {
    async singly() {
      await redis.xadd(STREAM, "*", "payload", nextPayload());
      return claimAndComplete(1);
    },
    async inBatches() {
      const pipeline = redis.pipeline();
      for (let index = 0; index < BATCH; index++) pipeline.xadd(STREAM, "*", "payload", nextPayload());
      await pipeline.exec();
      return claimAndComplete(BATCH);
    },
    leftOver: () => redis.xlen(STREAM),
  };
}

/** Runs `loops` loops side by side for a while, and returns cycles a second. */
export async function measure(cycles: Cycles, loops: number, durationMs: number): Promise<number> {
  const startedAtMs = performance.now();
  let done = 0;
  let running = true;
  setTimeout(() => {
    running = false;
  }, durationMs);
  const loop = async (): Promise<void> => {
    while (running) {
      const count = await cycles();
      done += count;
    }
  };
  await Promise.all(Array.from({ length: loops }, loop));
  return (done * 1000) / (performance.now() - startedAtMs);
}
