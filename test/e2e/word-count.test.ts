import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { beforeAll, beforeEach, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { apply, describeOnCluster, get, IMAGE, kubectl, PATIENTLY } from "./cluster.ts";
import { incarnations, waitUntilReady, withClient } from "./tuple-space.ts";

const MANIFEST = readFileSync("examples/word-count/word-count.yaml", "utf8").replaceAll("tuplespace:0.1.0", IMAGE);

/** Shares no code with the example, and reads whole files. */
function plainAnswer() {
  const texts = readdirSync("node_modules/@grpc", { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(`${entry.parentPath}/${entry.name}`, "utf8"))
    .filter((text) => !text.includes("\0"));
  const words = texts.flatMap((text) => text.split(/[^A-Za-z]+/).filter(Boolean)).map((word) => word.toLowerCase());
  const counts = Object.create(null);
  for (const word of words) counts[word] = (counts[word] ?? 0) + 1;
  const lines = Object.keys(counts)
    .sort()
    .map((word) => `${word} ${counts[word]}\n`);
  const sha256 = createHash("sha256").update(lines.join("")).digest("hex");
  return { files: texts.length, words: words.length, distinct: lines.length, sha256 };
}

const withPause = (pauseMs) => MANIFEST.replaceAll('PAUSE_MS, value: "0"', `PAUSE_MS, value: "${pauseMs}"`);

/** An ordinary worker may be between two claims when it is deleted. This one never completes its first. */
async function startStuckWorker() {
  const { spec } = parseAllDocuments(withPause(3_600_000))[1].toJS().spec.template;
  await apply({ apiVersion: "v1", kind: "Pod", metadata: { name: "stuck" }, spec });
  const isWaiting = async (space) => (await space.status()).nodes.some(({ waiters }) => waiters > 0);
  await expect.poll(() => withClient("demo", isWaiting), PATIENTLY).toBe(true);
}

const masterLog = () => kubectl("logs", "job/word-count-master");

async function progress() {
  const [, counted = 0, chunks = 0] = [...(await masterLog()).matchAll(/counted (\d+) of (\d+)/g)].at(-1) ?? [];
  return { counted: Number(counted), chunks: Number(chunks) };
}

async function expectThePlainAnswer() {
  const outcome = async () => (await get("job", "word-count-master")).status.conditions?.at(-1).type;
  await expect.poll(outcome, { ...PATIENTLY, timeout: 240_000 }).toMatch(/^(Complete|Failed)$/);
  const lines = (await masterLog()).split("\n");
  expect(await outcome(), lines.join("\n")).toBe("Complete");
  console.log(lines.slice(-2).join("\n"));
  expect(JSON.parse(lines.findLast((line) => line.startsWith("{")))).toMatchObject(plainAnswer());
  // A chunk that came back from the dead, or a second result for one, would still be here.
  expect(await withClient("demo", (space) => space.count({ type: "wordcount" }))).toBe(0);
}

describeOnCluster("the word count as pods", () => {
  beforeAll(async () => {
    const start = Date.now();
    await kubectl("apply", "--filename=examples/tuplespace.yaml");
    await waitUntilReady("demo");
    console.log(`Ready ${Date.now() - start} ms after kubectl apply`);
  });
  beforeEach(async () => {
    await kubectl("delete", "jobs,deployments", "--all", "--cascade=foreground");
  });

  test("gets the answer of a plain script", async () => {
    await apply(MANIFEST);
    await expectThePlainAnswer();
  });

  test("still does when a node pod and a worker are deleted midway", async () => {
    await startStuckWorker();
    await apply(withPause(100));
    await expect.poll(async () => (await progress()).counted, PATIENTLY).toBeGreaterThan(0);
    const { nodes } = await withClient("demo", async (space) => ({
      nodes: (await space.status()).nodes.map(({ id, tuples }) => ({ id, tuples })),
    }));
    const [fullest] = nodes.toSorted((a, b) => b.tuples - a.tuples);
    const [worker] = (await get("pods", "--selector=app=word-count,role=code")).items;
    const before = await incarnations("demo");

    await kubectl("delete", "pod", "stuck", worker.metadata.name, fullest.id, "--now");

    // The pods are gone, and the master still lacks so many results that they cannot all be on their way.
    const { counted, chunks } = await progress();
    console.log(`deleted ${fullest.id} with ${fullest.tuples} tuples; ${counted} of ${chunks} chunks were counted`);
    expect(fullest.tuples).toBeGreaterThan(100);
    expect(counted).toBeLessThan(chunks * 0.75);
    await expectThePlainAnswer();
    expect(await masterLog()).toMatch(/done: [1-9]\d* of \d+ chunks were claimed more than once/);
    expect((await incarnations("demo")).filter((pod) => !before.includes(pod))).toHaveLength(1);
  });
});
