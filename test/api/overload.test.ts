import { once } from "node:events";
import { status } from "@grpc/grpc-js";
import { expect, test } from "vitest";
import { spanOf } from "../../protocol/span.ts";
import { failure, inParallel, range } from "../support/scratch.ts";
import { numbered, stubsOf } from "../support/stubs.ts";
import { eventually, startSwarm } from "../support/swarm.ts";

const JOB = { type: "job" };
const heavy = (bytes) => ({ type: "job", fields: { text: "x".repeat(bytes) } });
const LARGEST = String(2n ** 64n - 1n);

async function fill(space) {
  const error = await failure(inParallel(10_000, 1, () => space.write(heavy(10_000))));
  expect(error.code).toBe("RESOURCE_EXHAUSTED");
  return space.count(JOB);
}

async function pipelineTo(node) {
  const stream = stubsOf(node.address).pipeline();
  const [{ greeting }] = await once(stream, "data");
  const answers = [];
  stream.on("data", (response) => answers.push(...response.answers)).on("error", () => {});
  return { stream, greeting, answers };
}

test("a full node can be drained with request ids, although their records keep the tuples", async () => {
  const space = await (await startSwarm(1, { memoryLimitBytes: 2 ** 22 })).client();
  await inParallel(await fill(space), 8, (n) => space.take(JOB, { requestId: `take ${n}` }));
  expect(await space.count(JOB)).toBe(0);
});

test("a node stops taking writes while its disk still has room for a checkpoint", async () => {
  const swarm = await startSwarm(1);
  const [node] = swarm.nodes;
  expect(node.swarm.space.diskBytes).toBeGreaterThan(0);
  expect(node.swarm.space.diskBytes).toBeLessThan(Infinity);
  node.running.config.store.capacityBytes = async () => 8e6;
  await node.swarm.tidy();
  expect(await fill(await swarm.client())).toBe(99);
});

test("the records of claims count against the disk too", async () => {
  const swarm = await startSwarm(1);
  const space = await swarm.client();
  swarm.nodes[0].running.config.store.capacityBytes = async () => 8e6;
  await swarm.nodes[0].swarm.tidy();
  await space.write(heavy(100_000));
  const claims = inParallel(20, 1, async (n) => (await space.claim(JOB, { requestId: `claim ${n}` })).release());
  expect((await failure(claims)).code).toBe("RESOURCE_EXHAUSTED");
});

test("refused writes leave no records behind", async () => {
  const swarm = await startSwarm(1, { memoryLimitBytes: 2 ** 20 });
  const space = await swarm.client();
  await fill(space);
  await inParallel(2000, 50, (n) => failure(space.write(heavy(10_000), { requestId: `write ${n}` })));
  expect(swarm.nodes[0].swarm.space.records.bytes).toBeLessThan(2000);
});

test("writes for a node that is down leave room for results", async () => {
  const swarm = await startSwarm(2, { memoryLimitBytes: 2 ** 20 });
  const [up, down] = swarm.nodes;
  const space = await swarm.client();
  await down.stop();
  await space.write({ type: "job", fields: {} });
  const claim = await space.claim(JOB);
  const { map } = up.swarm;
  const key = range(99)
    .map(String)
    .find((name) => !map.owns(map.partitionOfKey(spanOf(Buffer.from(name)))));
  const writes = inParallel(1000, 1, () => space.write({ ...heavy(10_000), key }));
  expect((await failure(writes)).code).toBe("RESOURCE_EXHAUSTED");
  expect(await claim.complete({ write: [heavy(50_000)] })).toHaveLength(1);
});

test("expired retry records stay away after a restart", async () => {
  const swarm = await startSwarm(1);
  const space = await swarm.client();
  await inParallel(500, 50, (n) => space.write(heavy(1), { requestId: `write ${n}` }));
  for (const _ of range(31)) await swarm.nodes[0].swarm.tidy();
  await swarm.restart();
  expect(swarm.nodes[0].swarm.space.records.bytes).toBe(0);
});

test("requests for a home that is down do not pile up without limit", async () => {
  const { nodes } = await startSwarm(2);
  await nodes[1].stop();
  const { stream, greeting, answers } = await pipelineTo(nodes[0]);
  const operation = { write: { tuples: [{ type: "job", fields: { text: { stringValue: "x".repeat(1e6) } } }] } };
  for (const tag of range(50)) {
    stream.write({
      session: "s",
      calls: [{ tag, slot: tag, sequence: 1, home: greeting.routes[1].partition, operation }],
    });
  }
  await eventually(() => answers.map(({ failure }) => failure.code)).toEqual(range(16).fill(status.UNAVAILABLE));
  stream.cancel();
  await eventually(() => nodes[0].swarm.forwardingBytes).toBe(0);
});

test("the largest numbers on a pipeline are refused or taken as endless, here and when forwarded", async () => {
  const swarm = await startSwarm(2);
  const { stream, greeting, answers } = await pipelineTo(swarm.nodes[0]);
  const operation = { write: { tuples: [numbered("job", 1)] } };
  const calls = greeting.routes.flatMap(({ partition: home }) => [
    { home, operation, sequence: LARGEST },
    { home, operation, sequence: String(2n ** 53n) },
    { home, operation, sequence: 1, deadlineMs: LARGEST },
  ]);
  stream.write({ session: "s", calls: calls.map((call, tag) => ({ ...call, tag: tag + 1 })) });
  await eventually(() => answers.length).toBe(6);
  const fields = answers.sort((a, b) => a.tag - b.tag).map(({ failure }) => failure?.field);
  expect(fields).toEqual(["sequence", "sequence", undefined, "sequence", "sequence", undefined]);
  await swarm.restart();
  expect(await (await swarm.client()).count(JOB)).toBe(2);
});

test("a bad message that arrives behind a backlog ends only its stream", async () => {
  const swarm = await startSwarm(1);
  const space = await swarm.client();
  await space.write(heavy(1e6));
  const { stream } = await pipelineTo(swarm.nodes[0]);
  stream.write({ calls: range(34).map((tag) => ({ tag, operation: { read: { template: JOB, max: 1 } } })) });
  stream.write({ session: "s".repeat(300), calls: [{ tag: 99, operation: { status: {} } }] });
  expect((await once(stream, "error"))[0].details).toMatch(/^session: /);
  expect(await space.count(JOB)).toBe(1);
});
