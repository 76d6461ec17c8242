import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** A directory that goes when the test ends. */
export function scratchDirectory() {
  const directory = mkdtempSync(join(tmpdir(), "tuplespace-"));
  onTestFinished(() => rmSync(directory, { recursive: true, force: true }));
  return directory;
}

/** Skips the test if a program is missing, except in CI, where nothing may skip. */
export function requireProgram(context, program, advice) {
  if (!spawnSync(program, ["--version"]).error) return;
  if (process.env.CI) throw new Error(`${program} is missing: ${advice}`);
  console.warn(`Skipped "${context.task.name}": ${advice}`);
  context.skip(advice);
}

export const range = (count) => Array.from({ length: count }, (_, index) => index);

/** Runs `work` for each index, so many at a time. */
export async function inParallel(count, width, work) {
  let next = 0;
  const lane = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(range(width).map(lane));
}

/** The error that a promise rejects with. */
export const failure = (promise) =>
  promise.then(
    (value) => Promise.reject(new Error(`expected a failure, got ${JSON.stringify(value)}`)),
    (error) => error,
  );
