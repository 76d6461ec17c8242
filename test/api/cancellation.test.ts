import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { status } from "@grpc/grpc-js";
import { describe, expect, test } from "vitest";
import { startProgram } from "../support/processes.ts";
import { failure, range } from "../support/scratch.ts";
import { stubsOf } from "../support/stubs.ts";
import { clientOf, eventually, startSwarm } from "../support/swarm.ts";

const job = (n = 0) => ({ type: "job", fields: { n } });
const JOB = { type: "job" };

const ENDINGS = {
  async "a killed client"(address, blocked) {
    const client = join(import.meta.dirname, "../../dist/client/index.js");
    const script = `const space = await (await import(process.argv[1])).connect("${address}");
      console.log("connected"); await space.take({ type: "job" });`;
    const { kill } = await startProgram(["--input-type=module", "--eval", script, client]);
    await blocked();
    await kill("SIGKILL");
  },
  async "an abort"(address, blocked) {
    const controller = new AbortController();
    const take = failure((await clientOf(address)).take(JOB, { signal: controller.signal }));
    await blocked();
    controller.abort();
    expect((await take).code).toBe("CANCELLED");
  },
  async "a closed client"(address, blocked) {
    const space = await clientOf(address);
    const take = failure(space.take(JOB));
    await blocked();
    await space.close();
    expect([(await take).code, (await failure(space.write(job()))).code]).toEqual(["CANCELLED", "CANCELLED"]);
  },
  async "a cancelled unary call"(address, blocked) {
    const take = stubsOf(address).take({ template: JOB, requestId: "forwarded" });
    await blocked();
    take.cancel();
    expect((await failure(take)).code).toBe(status.CANCELLED);
  },
  async "a passed deadline"(address) {
    const take = stubsOf(address).take({ template: JOB, timeoutMs: 60_000 }, { deadline: Date.now() + 300 });
    expect((await failure(take)).code).toBe(status.DEADLINE_EXCEEDED);
  },
};

describe.each([1, 3])("on %i nodes", (size) => {
  test.each(Object.keys(ENDINGS))("after %s, a blocked take swallows nothing", async (ending) => {
    const swarm = await startSwarm(size);
    await ENDINGS[ending](swarm.nodes[0].address, () => eventually(swarm.waiters).toBe(size));
    await eventually(swarm.waiters).toBe(0);
    const space = await swarm.client(1);
    await space.writeMany(range(5).map(job));
    expect(await space.takeMany(JOB, { max: 9 })).toEqual(range(5).map(job));
  });

  test("an abort that races the write either takes nothing or hands over the tuple", async () => {
    const [taker, writer] = await (await startSwarm(size)).clients(2);
    const outcomes = [];
    for (const n of range(150)) {
      const controller = new AbortController();
      const take = taker
        .take(JOB, { signal: controller.signal })
        .catch((error) => void expect(error.code).toBe("CANCELLED"));
      const written = writer.write(job(n));
      if (n % 5 > 0) await sleep(n % 5);
      controller.abort();
      await written;
      const both = [await take, await writer.takeIfExists(JOB)];
      expect(both.filter(Boolean)).toEqual([job(n)]);
      outcomes.push(both[1] === undefined);
    }
    expect(outcomes).toContain(true);
  });

  test.each(["take", "claim"])("a %s whose caller leaves before the answer is durable is undone", async (kind) => {
    const swarm = await startSwarm(size);
    const space = await swarm.client();
    const [{ id }] = await space.writeMany([job(1)], { leaseMs: 600_000 });
    const { holder, other } = swarm.around("job");
    holder.holdCommits();
    const stubs = stubsOf(other.address);
    const call = stubs[kind]({ template: JOB, leaseMs: 600_000 });
    await eventually(() => swarm.around("job").holder).toBeUndefined();
    call.cancel();
    await failure(call);
    // A later call on the same connection shows that the node has seen the cancellation.
    await failure(stubs.count({}));
    holder.release();
    const { match } = await stubs.take({ template: JOB, timeoutMs: 10_000 });
    expect(match.id).toBe(id);
    expect(Number(match.leaseMs)).toBeGreaterThan(500_000);
    expect(await space.count(JOB)).toBe(0);
  });
});

test("an abort ends a take even while the swarm is down", async () => {
  const swarm = await startSwarm(1);
  const controller = new AbortController();
  const take = failure((await swarm.client()).take(JOB, { signal: controller.signal }));
  await eventually(swarm.waiters).toBe(1);
  await swarm.nodes[0].stop();
  controller.abort();
  expect((await take).code).toBe("UNAVAILABLE");
});
