import { pino } from "pino";
import { messageOf } from "../protocol/errors.ts";
import { availableMemoryBytes, tupleMemoryBytes } from "./memory.ts";
import { Node } from "./node.ts";
import { openLmdbStore } from "./storage/lmdb-store.ts";

export interface NodeProcessOptions {
  id: string;
  data: string;
  host: string;
  port: number;
  /** The bytes that the process may use. Unset: its container's limit, or else the machine's memory. */
  memory?: number;
}

/** Runs one node as this process, until a signal or the loss of its parent ends it. Returns its port. */
export async function runNode({ id, data, host, port, memory }: NodeProcessOptions): Promise<number> {
  const log = pino({ base: { node: id }, level: process.env.TUPLESPACE_LOG_LEVEL ?? "info" });
  const node = new Node({
    id,
    memoryLimitBytes: tupleMemoryBytes(memory ?? availableMemoryBytes()),
    store: await openLmdbStore(data, id),
    onFailure: (error) => {
      log.fatal(`the store failed, so the node stops before it acknowledges anything more: ${messageOf(error)}`);
      process.exit(1);
    },
  });
  const boundPort = await node.start(`${host.includes(":") ? `[${host}]` : host}:${port}`);
  log.info({ port: boundPort, tuples: node.swarm?.space.tuples.table.count ?? 0 }, "listening");

  void new Promise((resolve) => process.on("SIGTERM", resolve).on("SIGINT", resolve).on("disconnect", resolve))
    .then(() => node.stop())
    // A dial to a vanished pod cannot be cancelled, and would keep the process alive.
    .then(() => process.exit(0));
  return boundPort;
}
