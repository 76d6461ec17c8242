import { buffer } from "node:stream/consumers";
import type { Command } from "commander";
import type { NodeStatus, Space, Template } from "../client/index.ts";
import { duration } from "./arguments.ts";
import { formatJson, parseObject } from "./json.ts";

const NOTHING_MATCHED = 1;

interface ClientOptions {
  server: string;
  space?: string;
  deadline?: number;
}

interface SearchOptions extends ClientOptions {
  exact?: boolean;
  timeout?: number;
}

function clientCommand(program: Command, name: string, description: string): Command {
  return program
    .command(name)
    .description(description)
    .option(
      "--server <host:port>",
      "any node; TUPLESPACE_SERVER sets the default",
      process.env.TUPLESPACE_SERVER || "127.0.0.1:7400",
    )
    .option("--space <name>", 'the space to use (default: "default")')
    .option(
      "--deadline <duration>",
      "how long to keep trying, beyond the timeout, while a node is down (default: 30s)",
      duration,
    );
}

function searchCommand(program: Command, name: string, description: string): Command {
  return clientCommand(program, name, description)
    .argument("<type>", "a type, which includes its subtypes")
    .argument("[where]", `conditions as JSON, such as '{"priority": {"$gte": 5}}'`, "{}")
    .option("--exact", "leave subtypes out");
}

async function withSpace(options: ClientOptions, use: (space: Space) => Promise<void>): Promise<void> {
  const { connect } = await import("../client/index.ts");
  const space = await connect(options.server, { space: options.space, deadlineMs: options.deadline, direct: false });
  await use(space).finally(() => space.close());
}

/** `console.log` hides a failed write. A taken tuple would be lost with it, so the error carries the line. */
function print(line: string): Promise<void> {
  return new Promise((resolve, reject) => {
    process.stdout.once("error", (error) => reject(new Error(`could not print this (${error.message}):\n${line}`)));
    process.stdout.write(`${line}\n`, (error) => error ?? resolve());
  });
}

function templateOf(type: string, where: string, { exact }: SearchOptions): Template {
  return { type, where: parseObject("where", where), exact };
}

export function addTupleCommands(program: Command): void {
  clientCommand(program, "write", "write a tuple and print its id")
    .argument("<type>", "a dotted name")
    .argument("[fields]", "a JSON object, or - to read one from standard input", "{}")
    .option("--lease <duration>", "how long the tuple lives (default: until it is taken)", duration)
    .action(async (type: string, json: string, options: ClientOptions & { lease?: number }) => {
      const fields = parseObject(
        "fields",
        json === "-" ? new TextDecoder("utf-8", { fatal: true }).decode(await buffer(process.stdin)) : json,
      );
      await withSpace(options, async (space) => {
        await print(formatJson(await space.write({ type, fields }, { leaseMs: options.lease })));
      });
    });

  for (const [name, description] of [
    ["read", "print a matching tuple and leave it in the space"],
    ["take", "remove a matching tuple and print it"],
  ] as const) {
    searchCommand(program, name, description)
      .option(
        "--timeout <duration>",
        "how long to wait for a match; 0 does not wait (default: until one comes)",
        duration,
      )
      .action((type: string, where: string, options: SearchOptions) => {
        const template = templateOf(type, where, options);
        return withSpace(options, async (space) => {
          // Cancelling instead of dying means that a tuple taken in the same instant is still printed.
          const interrupt = new AbortController();
          for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => interrupt.abort());
          const tuple = await space[name](template, { timeoutMs: options.timeout, signal: interrupt.signal });
          if (tuple) await print(formatJson(tuple));
          else process.exitCode = NOTHING_MATCHED;
        });
      });
  }

  searchCommand(program, "count", "print the number of matching tuples that are not claimed")
    .option("--timeout <duration>", "the same as --deadline, since a count never waits for a match", duration)
    .action((type: string, where: string, options: SearchOptions) => {
      const template = templateOf(type, where, options);
      return withSpace(options, async (space) => {
        await print(String(await space.count(template, { deadlineMs: options.timeout || undefined })));
      });
    });

  clientCommand(program, "status", "show each node's load and neighbours")
    .option("--json", "print JSON")
    .action((options: ClientOptions & { json?: boolean }) =>
      withSpace(options, async (space) => {
        const status = await space.status();
        await print(options.json ? formatJson(status) : statusTable(status.nodes));
      }),
    );
}

function statusTable(nodes: NodeStatus[]): string {
  const rows = [
    ["NODE", "ADDRESS", "TUPLES", "CLAIMS", "WAITERS", "MC", "NEIGHBOURS"],
    ...nodes.map(({ id, address, reachable, tuples, claims, waiters, mc, neighbours }) => [
      id,
      address,
      ...(reachable ? [tuples, claims, waiters, mc].map(String) : ["down", "-", "-", "-"]),
      neighbours.join(","),
    ]),
  ];
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column]))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}
