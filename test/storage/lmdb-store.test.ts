import { open } from "lmdb";
import { expect, test } from "vitest";
import { openLmdbStore } from "../../node-server/storage/lmdb-store.ts";
import { failure, range, scratchDirectory } from "../support/scratch.ts";

const entry = (partition, sequence) => ({ partition, sequence, bytes: Buffer.from(`${partition}/${sequence}`) });

async function loaded(store, partition) {
  const entries = [];
  for await (const one of store.load(partition)) entries.push(one);
  return entries;
}

async function filledDirectory(tamper = (_root) => {}) {
  const directory = scratchDirectory();
  const store = await openLmdbStore(directory, "a");
  await store.writeSettings(Buffer.from("settings"));
  for (const sequence of [1, 2, 3]) await store.commit([entry(7, sequence), entry(8, sequence)]);
  await store.close();
  const root = open({ path: directory, noSubdir: false });
  await tamper(root);
  await root.close();
  return directory;
}

test("entries and settings outlast a reopening, and a trim touches one partition", async () => {
  const store = await openLmdbStore(await filledDirectory(), "a");
  await store.commit(range(5000).map((n) => entry(7, n + 4)));
  await store.trim(7, 5002);
  expect(await loaded(store, 7)).toEqual([entry(7, 5002), entry(7, 5003)]);
  expect(await loaded(store, 8)).toEqual([entry(8, 1), entry(8, 2), entry(8, 3)]);
  expect(String(await store.readSettings())).toBe("settings");
  await store.close();
});

test("a later owner fences out the earlier one", async () => {
  const directory = await filledDirectory();
  const [former, current] = [await openLmdbStore(directory, "a"), await openLmdbStore(directory, "a")];
  expect((await failure(former.commit([entry(7, 4)]))).message).toMatch(/another owner/);
  expect(await loaded(current, 7)).toHaveLength(3);
  await Promise.all([former.close(), current.close()]);
});

test("another node's data and a newer format are refused", async () => {
  expect((await failure(openLmdbStore(await filledDirectory(), "b"))).message).toMatch(/data of node a, not of b/);
  const newer = await filledDirectory((root) =>
    root.openDB("meta", { encoding: "binary", useVersions: true }).put("format", Buffer.from("2"), 1),
  );
  expect((await failure(openLmdbStore(newer, "a"))).message).toMatch(/format 2, but this release reads format 1/);
});

test.each([
  [/entry 2 of partition 7 is missing/, (log) => log.remove([7, 2])],
  [/wrong checksum on entry 2 of partition 7/, (log) => log.put([7, 2], Buffer.from("garbage"))],
])("damage is reported: %s", async (message, damage) => {
  const store = await openLmdbStore(
    await filledDirectory((root) => damage(root.openDB("log", { encoding: "binary" }))),
    "a",
  );
  expect((await failure(loaded(store, 7))).message).toMatch(message);
  await store.close();
});
