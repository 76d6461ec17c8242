import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { startProcesses } from "../support/processes.ts";
import { range, requireProgram } from "../support/scratch.ts";
import { numbered, stubsOf } from "../support/stubs.ts";
import { clientOf, eventually, startSwarm } from "../support/swarm.ts";

const job = (n = 0) => ({ type: "job", fields: { n } });
const JOB = { type: "job" };

async function killAll(nodes) {
  await Promise.all(nodes.map((node) => node.kill("SIGKILL")));
}

async function drain(space, template) {
  const numbers = [];
  for (;;) {
    const tuples = await space.takeMany(template, { max: 10_000, timeoutMs: 0 });
    if (tuples.length === 0) return numbers;
    numbers.push(...tuples.map(({ fields }) => fields.n));
  }
}

test("kill -9 of all nodes under load loses no acknowledged write and revives no taken tuple", async () => {
  const nodes = await startProcesses(3, { mc: 2000 });
  const acknowledged = new Set();
  const taken = new Set();
  // A take that the kill leaves unanswered may or may not have removed its tuple.
  const inDoubt = new Set();
  let next = 0;
  for (const _ of range(4)) {
    // These clients give up before the nodes are back, so that no retry can repair a loss.
    const clients = await Promise.all(nodes.map(({ address }) => clientOf(address, { deadlineMs: 2000 })));
    const work = async (lane) => {
      for (;;) {
        const n = next++;
        await clients[lane % 3].write(job(n));
        acknowledged.add(n);
        if (n % 2 === 0) continue;
        inDoubt.add(n);
        const tuple = await clients[n % 3].takeIfExists({ type: "job", where: { n } });
        expect(tuple).toEqual(job(n));
        inDoubt.delete(n);
        taken.add(n);
      }
    };
    const goal = acknowledged.size + 4000;
    const lanes = Promise.allSettled(range(96).map(work));
    await eventually(() => acknowledged.size).toBeGreaterThan(goal);
    await killAll(nodes);
    expect(new Set((await lanes).map(({ reason }) => reason.code))).toEqual(new Set(["UNAVAILABLE"]));
    await Promise.all(nodes.map((node) => node.start()));
  }
  const left = await drain(await clientOf(nodes[0].address), JOB);
  const leftSet = new Set(left);
  console.log(`${acknowledged.size} writes and ${taken.size} takes were acknowledged across four kills.`);
  expect(left).toHaveLength(leftSet.size);
  expect(left.filter((n) => taken.has(n))).toEqual([]);
  expect([...acknowledged].filter((n) => !leftSet.has(n) && !taken.has(n) && !inDoubt.has(n))).toEqual([]);
});

test("clients that keep retrying through kill -9 see no error, and each tuple is handled exactly once", async () => {
  const nodes = await startProcesses(3, { mc: 300 });
  const clients = await Promise.all(nodes.map(({ address }, n) => clientOf(address, { direct: n === 0 })));
  const handled = [];
  let next = 0;
  let running = true;
  const work = async (lane) => {
    const space = clients[lane % 3];
    while (running) {
      await space.write(job(next++));
      if (lane % 2 === 0) handled.push((await space.take(JOB)).fields.n);
      else await space.claim(JOB).then((claim) => claim.complete({ write: [{ ...claim.tuple, type: "done" }] }));
    }
  };
  const lanes = Promise.all(range(60).map(work));
  for (const victims of [[nodes[0]], [nodes[1]], nodes, [nodes[2]], nodes.slice(1), nodes]) {
    const goal = next + 1000;
    await eventually(() => next).toBeGreaterThan(goal);
    await killAll(victims);
    await Promise.all(victims.map((node) => node.start()));
  }
  running = false;
  await lanes;
  handled.push(...(await drain(clients[1], { type: "done" })));
  expect(handled.sort((a, b) => a - b)).toEqual(range(next));
  expect(await clients[2].count(JOB)).toBe(0);
});

async function expectSilence(calls, durationMs) {
  const first = Promise.any(
    Object.entries(calls).map(([name, call]) =>
      call.then(
        () => name,
        () => name,
      ),
    ),
  );
  expect(await Promise.race([first, sleep(durationMs, "silence")])).toBe("silence");
}

describe.each([1, 3])("with the store's commit held back on %i nodes", (size) => {
  test("no reply or read shows a write", async () => {
    const swarm = await startSwarm(size);
    const [writer, reader] = await swarm.clients(2);
    const blocked = reader.read(JOB);
    await eventually(swarm.waiters).toBe(size);
    for (const node of swarm.nodes) node.holdCommits();
    const write = writer.write(job());
    await eventually(() => swarm.nodes[0].swarm.space.tuples.table.count).toBe(1);
    const unary = stubsOf(swarm.nodes[0].address).write({ tuple: numbered("other", 1) });
    const calls = {
      blocked,
      write,
      unary,
      read: reader.readIfExists(JOB),
      count: reader.count(JOB),
      status: writer.status(),
    };
    await expectSilence(calls, 500);
    for (const node of swarm.nodes) node.release();
    expect(await Promise.all([blocked, calls.read, calls.count])).toEqual([job(), job(), 1]);
  });

  test("no reply or empty answer shows a take", async () => {
    const swarm = await startSwarm(size);
    await (await swarm.client()).write(job());
    const { holder, other } = swarm.around("job");
    const space = await clientOf(other.address);
    holder.holdCommits();
    const take = space.take(JOB);
    await eventually(() => swarm.around("job").holder).toBeUndefined();
    const calls = { take, read: space.readIfExists(JOB), count: space.count(JOB) };
    await expectSilence(calls, 500);
    holder.release();
    expect(await Promise.all(Object.values(calls))).toEqual([job(), undefined, 0]);
  });
});

test("a node neither asks another to take nor sends it a tuple before its own note of that is durable", async () => {
  const swarm = await startSwarm(2);
  await (await swarm.client()).writeMany(range(500).map(job));
  const { holder, other } = swarm.around("job");
  const space = await clientOf(other.address);
  const { table } = holder.swarm.space.tuples;
  // Written through the other node, this leaves it knowing where the type lies.
  await space.write(job());
  for (const call of [() => space.take(JOB), () => space.write(job())]) {
    const before = table.count;
    other.holdCommits();
    const outcome = call();
    await sleep(500);
    expect(table.count).toBe(before);
    other.release();
    await outcome;
    expect(table.count).not.toBe(before);
  }
});

test("with the kernel's sync of the real store held back, no reply or read shows a write", async (context) => {
  requireProgram(context, "strace", "install strace to hold back the store's sync");
  const [node] = await startProcesses(1);
  const [writer, reader] = [await clientOf(node.address), await clientOf(node.address)];
  const syncs = "fdatasync,fsync,msync";
  const delay = ["-f", "-p", String(node.pid), "-e", `trace=${syncs}`, "-e", `inject=${syncs}:delay_enter=3s`];
  const strace = spawn("strace", delay, { stdio: ["ignore", "ignore", "pipe"] });
  onTestFinished(() => strace.kill() && once(strace, "exit"));
  let trace = "";
  strace.stderr.on("data", (text) => {
    trace += text;
  });
  await eventually(() => trace).toMatch(/attached/);
  const blocked = reader.read(JOB);
  const write = writer.write(job());
  await eventually(() => trace).toMatch(/sync\(/);
  await expectSilence({ blocked, write, read: reader.readIfExists(JOB), count: reader.count(JOB) }, 1500);
  expect(await blocked).toEqual(job());
  await write;
});
