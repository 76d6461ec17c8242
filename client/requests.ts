import { encode } from "../protocol/codec.ts";
import { overSize } from "../protocol/errors.ts";
import { Operation, type Result } from "../protocol/generated/messages.ts";
import { DEFAULT_PATIENCE_MS, MAX_OPERATION_BYTES } from "../protocol/limits.ts";
import { sizeOf } from "../protocol/span.ts";
import type { Dispatcher } from "./dispatcher.ts";
import type { Checked } from "./options.ts";
import type { Written } from "./types.ts";

type Kind = NonNullable<Operation["kind"]>;

/** Turns operations into calls, with the deadline that each should have. */
export class Requests {
  readonly dispatcher: Dispatcher;
  private readonly patienceMs: number;

  constructor(dispatcher: Dispatcher, patienceMs = DEFAULT_PATIENCE_MS) {
    this.dispatcher = dispatcher;
    this.patienceMs = patienceMs;
  }

  send<Outcome>(
    kind: Kind,
    near: number | undefined,
    { deadlineMs, signal }: Checked,
    read: (result: Result) => Outcome,
    ifExists = false,
  ): Promise<Outcome> {
    const operation = encode(Operation, { kind, ifExists });
    if (sizeOf(operation) > MAX_OPERATION_BYTES) throw overSize("request", sizeOf(operation), MAX_OPERATION_BYTES);
    const searches = kind.case === "read" || kind.case === "take" || kind.case === "claim";
    const timeoutMs = searches && !ifExists ? (kind.value.timeoutMs ?? Number.POSITIVE_INFINITY) : 0;
    return this.dispatcher.call({
      operation,
      near,
      changes: kind.case !== "read" && kind.case !== "count" && kind.case !== "status",
      withdrawable: (kind.case === "take" || kind.case === "claim") && kind.value.requestId === "",
      waits: timeoutMs > 0,
      deadlineMs: deadlineMs ?? timeoutMs + this.patienceMs,
      signal,
      read,
    });
  }
}

export function writtenOf({ ids, leaseMs }: Result): Written[] {
  return ids.map((id) => ({ id, leaseMs }));
}
