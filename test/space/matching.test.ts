import fc from "fast-check";
import { expect, test } from "vitest";
import { SEEDED } from "../support/arbitraries.ts";
import { range } from "../support/scratch.ts";
import { eventually, startSwarm } from "../support/swarm.ts";

// A plain restatement of the matching rules, on JavaScript values.
const sortOf = (value) => {
  if (value === null) return "null";
  if (typeof value !== "object") return typeof value === "bigint" ? "number" : typeof value;
  return value instanceof Uint8Array ? "bytes" : Array.isArray(value) ? "list" : "map";
};
const order = (a, b) => {
  if (sortOf(a) !== sortOf(b)) return Number.NaN;
  return sortOf(a) === "number" ? (a > b) - (a < b) : Buffer.compare(Buffer.from(a), Buffer.from(b));
};
const equal = (a, b) => {
  if (sortOf(a) !== sortOf(b)) return false;
  if (sortOf(a) !== "list" && sortOf(a) !== "map") return a === b || (typeof a !== "boolean" && order(a, b) === 0);
  return Object.keys(a).length === Object.keys(b).length && Object.keys(a).every((name) => equal(a[name], b[name]));
};
const indexIn = (a, b) =>
  ["string", "bytes"].includes(sortOf(a)) && sortOf(a) === sortOf(b) ? Buffer.from(a).indexOf(Buffer.from(b)) : -1;
const RULES = {
  $eq: equal,
  $ne: (a, b) => !equal(a, b),
  $gt: (a, b) => order(a, b) > 0,
  $gte: (a, b) => order(a, b) >= 0,
  $lt: (a, b) => order(a, b) < 0,
  $lte: (a, b) => order(a, b) <= 0,
  $in: (a, list) => list.some((b) => equal(a, b)),
  $prefix: (a, b) => indexIn(a, b) === 0,
  $exists: (a, wanted) => (a !== undefined) === wanted,
  $type: (a, name) => (name === "int64" ? typeof a === "bigint" : sortOf(a) === name),
  $contains: (a, b) => (Array.isArray(a) ? a.some((one) => equal(one, b)) : indexIn(a, b) >= 0),
};
const at = (fields, path) =>
  path.split(".").reduce((map, name) => (sortOf(map) === "map" ? map[name] : undefined), fields);
const matches = ({ type, exact, where }, tuple) =>
  (tuple.type === type || (!exact && tuple.type.startsWith(`${type}.`))) &&
  Object.entries(where).every(([path, operators]) =>
    Object.entries(operators).every(([name, operand]) => RULES[name](at(tuple.fields, path), operand)),
  );

const long = "x".repeat(70);
const text = fc.oneof(
  fc.constantFrom("", "a", "ab", "b", "é", "\uffff", "😀", `${long}a`, `${long}b`),
  fc.constantFrom(new Uint8Array([97]), new Uint8Array([97, 255])),
);
const number = fc.oneof(
  fc.integer({ min: -20, max: 20 }),
  fc.constantFrom(-0, 0.5, 1n, -3n, 2 ** 53, 2n ** 53n, 2n ** 53n + 1n, -(2n ** 63n), 1e300),
);
const ordered = fc.oneof(number, text);
const value = fc.oneof(
  { arbitrary: ordered, weight: 6 },
  {
    arbitrary: fc.constantFrom(null, true, false, [], [1, "a"], [1n, "a"], { x: 1, y: 2 }, { y: 2n, x: 1 }),
    weight: 1,
  },
);
const record = (shape) => fc.record(shape, { requiredKeys: [], noNullPrototype: true });
const tuples = fc.record({
  type: fc.constantFrom("p", "p", "p.q", "pq"),
  fields: record({ a: value, b: value, m: record({ x: value }) }),
});
const operators = fc.oneof(
  ...["$eq", "$eq", "$ne", "$contains"].map((name) => fc.record({ [name]: value })),
  ...["$gt", "$gte", "$lt", "$lte"].map((name) => fc.record({ [name]: ordered })),
  fc.record({ $gt: number, $lte: number }),
  fc.record({ $in: fc.array(value, { maxLength: 3 }) }),
  fc.record({ $prefix: text }),
  fc.record({ $exists: fc.boolean() }),
  fc.record({ $type: fc.constantFrom("null", "boolean", "number", "int64", "string", "bytes", "list", "map") }),
);
const templates = fc.record({
  type: fc.constantFrom("p", "p", "p.q"),
  exact: fc.boolean(),
  where: fc.dictionary(fc.constantFrom("a", "b", "m.x"), operators, { minKeys: 1, maxKeys: 2 }),
});
const sample = (arbitrary, count, seed) =>
  fc.sample(arbitrary, { seed: SEEDED.seed + seed, numRuns: count, unbiased: true });

test("counts and takes agree with a plain reference, in write order, before and after indexes appear", async () => {
  const space = await (await startSwarm(1)).client();
  let model = [];
  let taken = 0;
  for (const round of range(6)) {
    const written = sample(tuples, 800, round).map(({ type, fields }, n) => ({
      type,
      fields: { ...fields, n: round * 1000 + n },
    }));
    model.push(...written);
    await space.writeMany(written);
    for (const template of sample(templates, 250, round)) {
      const expected = model.filter((tuple) => matches(template, tuple));
      expect(await space.count(template), fc.stringify(template)).toBe(expected.length);
      const got = await space.takeMany(template, { max: 3, timeoutMs: 0 });
      expect(got, fc.stringify(template)).toEqual(expected.slice(0, 3));
      model = model.filter((tuple) => !expected.slice(0, 3).includes(tuple));
      taken += got.length;
    }
  }
  expect(taken).toBeGreaterThan(1500);
  const { indexes } = (await space.status()).nodes[0].types.find(({ type }) => type === "p");
  expect(new Set(indexes.map((name) => name.split(" ")[0]))).toEqual(new Set(["hash", "number", "text"]));
});

test("a write wakes exactly the blocked readers that the reference says it matches", async () => {
  const swarm = await startSwarm(1);
  const space = await swarm.client();
  const wanted = sample(templates, 1500, 7);
  const written = sample(tuples, 60, 7).map(({ type, fields }, n) => ({ type, fields: { ...fields, n } }));
  const reads = wanted.map((template) =>
    space.read(template).then(
      (tuple) => tuple.fields.n,
      (error) => error.code,
    ),
  );
  await eventually(swarm.waiters).toBe(wanted.length);
  for (const tuple of written) await space.write(tuple);
  await space.close();
  const expected = wanted.map((template) => written.find((tuple) => matches(template, tuple))?.fields.n ?? "CANCELLED");
  expect(await Promise.all(reads)).toEqual(expected);
  expect(expected.filter((n) => n !== "CANCELLED").length).toBeGreaterThan(300);
});

test("a name with dots in it is found, and wins over a path", async () => {
  const space = await (await startSwarm(1)).client();
  await space.write({ type: "t", fields: { a: { b: 1, "c.d": 3 }, "a.b": 2 } });
  const count = (where) => space.count({ type: "t", where });
  expect([await count({ "a.b": 2 }), await count({ "a.b": 1 }), await count({ "a.c.d": 3 })]).toEqual([1, 0, 1]);
});
