import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { configureSwarm } from "../control/configure-swarm.ts";
import type { WantedSwarm } from "../control/plan.ts";
import { availableMemoryBytes } from "../node-server/memory.ts";
import { LEAST_MEMORY_BYTES, MAX_NODES } from "../protocol/limits.ts";
import { NodeProcess } from "./node-process.ts";

const DEFAULT_NODES = 3;
const LINK_TIMEOUT_MS = 30_000;

export interface ServeOptions {
  nodes?: number;
  port: number;
  data: string;
  mc?: number;
  memory?: number;
  acceptEmpty?: string[];
}

/** Runs a swarm on loopback, with a child process for each node, until a signal ends it. */
export async function serve({ nodes: wantedSize, port, data, mc, memory, acceptEmpty }: ServeOptions): Promise<void> {
  const directoryOf = (index: number): string => join(data, `node-${index}`);
  let storedSize = MAX_NODES;
  while (storedSize > 0 && !existsSync(directoryOf(storedSize - 1))) storedSize--;
  const size = wantedSize ?? (storedSize || DEFAULT_NODES);
  const memoryMi = Math.floor((memory ?? Math.max(LEAST_MEMORY_BYTES, availableMemoryBytes() / size)) / 2 ** 20);
  const nodes = Array.from({ length: size }, (_, index) => {
    const nodeArguments = ["--data", directoryOf(index), "--memory", `${memoryMi}Mi`];
    return new NodeProcess(`node-${index}`, port && port + index, nodeArguments);
  });
  const stopAll = (): Promise<unknown> => Promise.all(nodes.map((node) => node.stop()));
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => stopAll().then(() => process.exit(0)));

  try {
    await Promise.all(nodes.map((node) => node.start()));
    await link({ nodes: nodes.map(({ id, port }) => ({ id, address: `127.0.0.1:${port}` })), mc, acceptEmpty });
  } catch (error) {
    await stopAll();
    throw error;
  }
  console.log(
    `ready: ${size} ${size === 1 ? "node" : "nodes"} at 127.0.0.1:${nodes[0].port}, data in ${resolve(data)}`,
  );
}

async function link(wanted: WantedSwarm): Promise<void> {
  const deadlineMs = performance.now() + LINK_TIMEOUT_MS;
  for (;;) {
    const { ready, reason, message } = await configureSwarm(wanted);
    if (ready) return;
    const passing = reason === "LinksPending" || reason === "NodesUnreachable";
    if (!passing || performance.now() > deadlineMs) throw new Error(message);
    await sleep(25);
  }
}
