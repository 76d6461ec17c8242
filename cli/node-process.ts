import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";

const MAIN = fileURLToPath(new URL("./main.js", import.meta.url));
/** Keeps a node that cannot start from spinning. */
const RESTART_DELAY_MS = 200;

/** One node as a child process, which is started again when it dies. */
export class NodeProcess {
  readonly id: string;
  /** Zero until the system has picked a free one. */
  port: number;
  private child: ChildProcess | undefined;
  private stopping = false;
  private readonly nodeArguments: string[];

  constructor(id: string, port: number, nodeArguments: string[]) {
    this.id = id;
    this.port = port;
    this.nodeArguments = nodeArguments;
  }

  /** Resolves when the node listens, and rejects if it ends before that. */
  start(): Promise<void> {
    const child = fork(MAIN, ["node", "--id", this.id, "--port", String(this.port), ...this.nodeArguments], {
      env: { TUPLESPACE_LOG_LEVEL: "warn", GRPC_VERBOSITY: "NONE", ...process.env },
    });
    this.child = child;
    return new Promise((resolve, reject) => {
      child.once("exit", (_, signal) => {
        // A node that exits by itself has said why. A cut-off data file kills it with SIGBUS.
        reject(
          new Error(`${this.id} could not start${signal ? `: ${signal} ended it, so its data may be damaged` : ""}`),
        );
      });
      child.once("message", (port) => {
        this.port = Number(port);
        child.once("exit", (code, signal) => this.restart(signal ?? `exit code ${code}`));
        resolve();
      });
    });
  }

  async stop(): Promise<void> {
    this.stopping = true;
    if (this.child?.exitCode === null && this.child.kill()) await once(this.child, "exit");
  }

  private restart(cause: string): void {
    setTimeout(() => {
      if (this.stopping) return;
      console.error(`${this.id} ended (${cause}); starting it again`);
      this.start().catch(() => this.restart("it could not start"));
    }, RESTART_DELAY_MS);
  }
}
