import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { failure, range } from "../support/scratch.ts";
import { clientOf, eventually, startSwarm } from "../support/swarm.ts";

const job = (n = 0) => ({ type: "job", fields: { n } });
const JOB = { type: "job" };

describe.each([1, 3])("on %i nodes", (size) => {
  test("a tuple written through one node is read, counted and taken by content through the others", async () => {
    const [a, b, c] = await (await startSwarm(size)).clients(3);
    const fields = {
      gpu: "a100",
      priority: 7,
      id: 2n ** 63n - 1n,
      blob: new Uint8Array([0, 255]),
      tags: [null, { x: true }],
    };
    await a.write({ type: "render", fields: { gpu: "a100", priority: 3 } });
    await a.write({ type: "render", fields });
    const template = { type: "render", where: { gpu: "a100", priority: { $gte: 5 } } };
    expect(await b.readIfExists(template)).toEqual({ type: "render", fields });
    expect(await c.count(template)).toBe(1);
    expect(await c.takeIfExists(template)).toEqual({ type: "render", fields });
    expect(await b.takeIfExists(template)).toBeUndefined();
    expect(await b.count({ type: "render" })).toBe(1);
  });

  test("N equal tuples allow exactly N takes, whatever the concurrency", async () => {
    const clients = await (await startSwarm(size)).clients(3);
    const written = await Promise.all(range(300).map((n) => clients[n % 3].write(job())));
    expect(new Set(written.map(({ id }) => id)).size).toBe(300);
    const taken = await Promise.all(range(450).map((n) => clients[n % 3].takeIfExists(JOB)));
    expect(taken.filter(Boolean)).toHaveLength(300);
  });

  test("takers blocked on every node get each later write once", async () => {
    const clients = await (await startSwarm(size)).clients(3);
    const takes = range(300).map((n) => clients[n % 3].take(JOB));
    for (const n of range(300)) await clients[(n >> 2) % 3].write(job(n));
    expect((await Promise.all(takes)).map(({ fields }) => fields.n).sort((a, b) => a - b)).toEqual(range(300));
  });

  test("a timeout gives an empty result, and not before its time", async () => {
    const space = await (await startSwarm(size)).client();
    const startedAtMs = performance.now();
    expect(await space.take(JOB, { timeoutMs: 200 })).toBeUndefined();
    expect(performance.now() - startedAtMs).toBeGreaterThanOrEqual(199);
    expect(await space.read(JOB, { timeoutMs: 0 })).toBeUndefined();
    expect(await space.takeMany(JOB, { max: 5, timeoutMs: 0 })).toEqual([]);
    expect(await space.takeIfExists(JOB, { timeoutMs: 3_600_000 })).toBeUndefined();
    expect((await failure(space.take(JOB, { timeoutMs: 60_000, deadlineMs: 50 }))).code).toBe("DEADLINE_EXCEEDED");
  });

  test("a parent type matches its subtypes unless the template is exact", async () => {
    const [a, b] = await (await startSwarm(size)).clients(2);
    const imported = { type: "product.imported", fields: { from: "BR" } };
    const blocked = b.read({ type: "product" });
    await a.writeMany([{ type: "products", fields: {} }, imported]);
    expect(await blocked).toEqual(imported);
    expect(await b.count({ type: "product", exact: true })).toBe(0);
    expect(await b.takeMany({ type: "product" }, { max: 9 })).toEqual([imported]);
  });

  test("a write wakes every reader and one taker", async () => {
    const swarm = await startSwarm(size);
    const clients = await swarm.clients(3);
    const takes = clients.map((space) => space.take(JOB, { timeoutMs: 2000 }));
    const reads = clients.map((space) => space.read(JOB));
    // Each call waits at its own node, and is watched for at every other.
    await eventually(swarm.waiters).toBe(6 * size);
    await clients[0].write(job());
    expect(await Promise.all(reads)).toEqual([job(), job(), job()]);
    expect((await Promise.all(takes)).filter(Boolean)).toEqual([job()]);
  });

  test("the longest waiter is served first, whatever its template", async () => {
    const swarm = await startSwarm(size);
    const space = await swarm.client();
    const takes = range(6).map((n) => space.take({ type: "job", where: { n: { $gte: -(n % 2) } } }));
    await space.writeMany(range(6).map(job));
    expect(await Promise.all(takes)).toEqual(range(6).map(job));
  });

  test("spaces do not see each other", async () => {
    const swarm = await startSwarm(size);
    const [plain, named, same] = await Promise.all([
      swarm.client(0),
      swarm.client(1, { space: "b" }),
      swarm.client(2, { space: "default" }),
    ]);
    await plain.write(job(1));
    await named.write(job(2));
    expect(await named.takeMany(JOB, { max: 9 })).toEqual([job(2)]);
    expect(await same.takeMany(JOB, { max: 9 })).toEqual([job(1)]);
  });

  test("an expired tuple is never returned, also after a restart", async () => {
    const swarm = await startSwarm(size);
    const [a, b] = await swarm.clients(2);
    expect((await a.write(job(1), { leaseMs: 150 })).leaseMs).toBe(150);
    await a.write(job(2), { leaseMs: 600_000 });
    await sleep(250);
    expect(await b.count(JOB)).toBe(1);
    await a.write(job(3), { leaseMs: 150 });
    await Promise.all([swarm.restart(), sleep(250)]);
    expect(await b.takeMany(JOB, { max: 9 })).toEqual([job(2)]);
    await eventually(async () => (await a.status()).nodes.map(({ tuples }) => tuples)).toEqual(range(size).fill(0));
  });

  test("tuples that share a key share a node", async () => {
    const swarm = await startSwarm(size);
    const clients = await swarm.clients(3);
    const keyed = range(90).map((n) => ({ type: `k${n % 30}`, fields: { n }, key: `key ${n % 30}` }));
    await Promise.all(keyed.map((tuple, n) => clients[Math.floor(n / 30)].write(tuple)));
    const { nodes } = await clients[0].status();
    expect(nodes.flatMap(({ types }) => types.map(({ count }) => count))).toEqual(range(30).fill(3));
    expect(nodes.every(({ tuples }) => tuples > 0)).toBe(true);
    expect(await clients[1].take({ type: "k7", where: { n: 37 } })).toEqual(keyed[37]);
  });

  test("the largest tuples pass, and a bulk take stays within what stock clients accept", async () => {
    const [a, b] = await (await startSwarm(size)).clients(2);
    const large = { type: "job", fields: { text: "é".repeat(524_000) } };
    await a.writeMany(range(7).fill(large));
    const reads = await Promise.all(range(80).map(async () => (await b.read(JOB)).fields.text.length));
    expect(reads).toEqual(range(80).fill(524_000));
    expect(await b.takeMany(JOB, { max: 7 })).toEqual([large, large, large]);
  });
});

test("the client learns the map and goes straight to the node that has the work", async () => {
  const swarm = await startSwarm(3);
  await (await swarm.client()).write(job());
  const { holder, other } = swarm.around("job");
  const space = await clientOf(other.address, { direct: true });
  // An id ends in the partition of the node that took the write.
  const takenBy = async () => Number.parseInt((await space.write(job())).id.slice(-4), 16);
  expect(await takenBy()).toBe(other.swarm.map.ownPartition);
  await eventually(takenBy).toBe(holder.swarm.map.ownPartition);
  await other.stop();
  expect(await space.take(JOB)).toEqual(job());
});

test("where the nodes' addresses lead elsewhere, as behind a port-forward, the given address forwards", async () => {
  const [swarm, stranger] = [await startSwarm(3), await startSwarm(3)];
  await (await swarm.client()).write(job());
  const { other } = swarm.around("job");
  const { map } = other.swarm;
  Object.defineProperty(map, "greeting", {
    value: { ...map.greeting, routes: stranger.nodes[0].swarm.map.greeting.routes },
  });
  const space = await clientOf(other.address, { direct: true });
  for (const n of range(100)) {
    await space.write(job(n));
    await (await space.claim(JOB)).complete();
  }
  expect([await space.count(JOB), await (await stranger.client()).count(JOB)]).toEqual([1, 0]);
  expect(stranger.nodes.map((node) => node.swarm.space.records.bytes)).toEqual([0, 0, 0]);
});
