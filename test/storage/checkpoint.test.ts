import { expect, test } from "vitest";
import { encodeTuples } from "../../client/encoding.ts";
import { Parcel } from "../../protocol/generated/messages.ts";
import { inParallel, range } from "../support/scratch.ts";
import { eventually, startSwarm } from "../support/swarm.ts";

const JOB = { type: "job" };

test.each([
  ["finishes", false],
  ["stops before it trims", true],
])("a checkpoint that %s, while tuples come and go, keeps their order, claims and attempts", async (_, interrupted) => {
  const swarm = await startSwarm(1);
  const [node] = swarm.nodes;
  const space = await swarm.client();
  const job = (n) => ({ type: "job", fields: { n }, key: n % 3 ? "" : `k${n}` });
  await inParallel(4, 1, (batch) => space.writeMany(range(5000).map((n) => job(batch * 5000 + n))));
  const early = await space.claimMany(JOB, { max: 10, leaseMs: 600_000 });
  await early.pop().release();
  if (interrupted) node.running.config.store.trim = async () => {};

  const done = node.swarm.checkpoint();
  const gone = [];
  const late = [];
  for (const n of range(20)) {
    gone.push((await space.take({ type: "job", where: { n: 19_999 - 997 * n } })).fields.n);
    late.push(await space.claim({ type: "job", where: { n: 100 + 991 * n } }, { leaseMs: 600_000 }));
    await space.write(job(20_000 + n));
  }
  await done;
  await swarm.restart();

  expect(await space.count(JOB)).toBe(20_020 - 9 - 20 - 20);
  await Promise.all([...early, ...late].map((claim) => claim.release()));
  const all = [];
  while (all.length < 20_000) all.push(...(await space.claimMany(JOB, { max: 10_000 })));
  expect(all.map(({ tuple }) => tuple.fields.n)).toEqual(range(20_020).filter((n) => !gone.includes(n)));
  expect(all.filter(({ attempts }) => attempts === 2)).toHaveLength(30);
});

test("the log stays bounded while a queue churns", async () => {
  const swarm = await startSwarm(1);
  const [node] = swarm.nodes;
  const space = await swarm.client();
  await space.write({ type: "keeper", fields: {} });
  await inParallel(1000, 4, async () => {
    await space.write({ type: "job", fields: { text: "x".repeat(100_000) } });
    await space.take(JOB);
  });
  await eventually(() => node.swarm.space.journal.storedBytes).toBeLessThan(40 * 2 ** 20);
  await swarm.restart();
  // Recovery adds up what it reads, so this is the store's own word.
  expect(node.swarm.space.journal.storedBytes).toBeLessThan(40 * 2 ** 20);
  expect([await space.count({ type: "keeper" }), await space.count(JOB)]).toEqual([1, 0]);
});

test("ids keep rising after a restart with the clock set back", async () => {
  const swarm = await startSwarm(1);
  const space = await swarm.client();
  const { stamps } = swarm.nodes[0].swarm.space;
  stamps.pass(stamps.next() + 4096 * 3_600_000);
  const before = await space.write({ type: "job", fields: {} });
  await space.take(JOB);
  await swarm.nodes[0].swarm.checkpoint();
  await swarm.restart();
  expect((await space.write({ type: "job", fields: {} })).id > before.id).toBe(true);
});

test("a checkpoint keeps pace with heavy writing", async () => {
  const swarm = await startSwarm(1);
  const space = await swarm.client();
  await inParallel(5, 1, () => space.writeMany(range(10_000).map((n) => ({ type: "kept", fields: { n } }))));
  let done = false;
  let writes = 0;
  const churn = async () => {
    for (; !done && writes < 500; writes++) await space.write({ type: "job", fields: { text: "x".repeat(1e6) } });
  };
  const writers = Promise.all(range(4).map(churn));
  await swarm.nodes[0].swarm.checkpoint();
  done = true;
  await writers;
  // The 50,000 tuples are 4 MB of log, which is 16 steps at the least size.
  expect(writes).toBeLessThan(100);
});

test("a checkpoint cut off after the mark of a lost store keeps the mark of its replacement", async () => {
  const swarm = await startSwarm(2);
  const [node, sender] = swarm.nodes;
  const [source, target] = [sender.swarm.map.ownPartition, node.swarm.map.ownPartition];
  const [tuple] = encodeTuples("tuples", [{ type: "job", fields: {} }]);
  const parcels = [Parcel.create({ number: 1, stamp: 1, origin: source, space: "default", tuple })];
  const receive = (sourceStore) => node.swarm.inbox.receive({ source, sourceStore, target, parcels });
  receive("lost");
  receive("replacement");
  node.swarm.inbox.restate().next();
  await swarm.restart();
  receive("replacement");
  expect(await (await swarm.client()).count(JOB)).toBe(2);
});
