// Starts real servers on loopback, each with a data directory of its own.

import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const CLI = fileURLToPath(new URL("../cli/main.js", import.meta.url));

export interface Server {
  readonly port: number;
  readonly pid: number;
  stop(): Promise<void>;
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  return port;
}

async function start(
  command: string,
  argumentsFor: (port: string, data: string) => string[],
  ready: RegExp,
): Promise<Server> {
  // Not the system's temporary directory, which may be in memory, where a sync costs nothing.
  const data = mkdtempSync(join(process.cwd(), ".bench-"));
  const port = await freePort();
  const child = spawn(command, argumentsFor(String(port), data), { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit").then(() => rmSync(data, { recursive: true }));
  if (!(await printed(child, ready))) throw new Error(`${command} ended before it was ready`);
  child.stdout.resume();
  return {
    port,
    pid: child.pid as number,
    stop: () => {
      child.kill();
      return exited;
    },
  };
}

async function printed({ stdout }: ChildProcess, pattern: RegExp): Promise<boolean> {
  if (stdout) for await (const line of createInterface(stdout)) if (pattern.test(line)) return true;
  return false;
}

/** One node with default settings. */
export function startNode(): Promise<Server> {
  return start(
    process.execPath,
    (port, data) => [CLI, "serve", "--nodes", "1", "--port", port, "--data", data],
    /^ready/,
  );
}

/** The command and its version, if either Redis or Valkey is installed. */
export function findRedis(): { command: string; version: string } | undefined {
  for (const command of ["redis-server", "valkey-server"]) {
    const version = /v=(\S+)/.exec(spawnSync(command, ["--version"], { encoding: "utf8" }).stdout ?? "")?.[1];
    if (version) return { command, version };
  }
  return undefined;
}

/** It syncs before each reply, as a node does. */
export function startRedis(command: string): Promise<Server> {
  const settings = ["--bind", "127.0.0.1", "--appendonly", "yes", "--appendfsync", "always", "--save", ""];
  return start(command, (port, data) => ["--port", port, "--dir", data, ...settings], /Ready to accept/);
}

/** The anonymous resident memory of the node that `serve` has started. Linux only. */
export function nodeMemoryBytes({ pid }: Server): number {
  const child = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim();
  return Number(/RssAnon:\s+(\d+)/.exec(readFileSync(`/proc/${child}/status`, "utf8"))?.[1]) * 1024;
}
