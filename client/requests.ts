import { encode } from "../protocol/codec.ts";
import { invalid } from "../protocol/errors.ts";
import { Operation, type Result } from "../protocol/generated/messages.ts";
import { DEFAULT_PATIENCE_MS, MAX_OPERATION_BYTES } from "../protocol/limits.ts";
import { sizeOf } from "../protocol/span.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { wholeNumber } from "./encoding.ts";
import type { CallOptions, ChangeOptions, Written } from "./types.ts";
import { checkedText } from "./values.ts";

type Kind = NonNullable<Operation["kind"]>;

/** Turns operations into calls, with the deadline that each should have. */
export class Requests {
  readonly dispatcher: Dispatcher;
  private readonly deadlineMs: number | undefined;

  constructor(dispatcher: Dispatcher, deadlineMs: number | undefined) {
    this.dispatcher = dispatcher;
    this.deadlineMs = deadlineMs;
  }

  send<Outcome>(
    kind: Kind,
    near: number | undefined,
    options: CallOptions,
    read: (result: Result) => Outcome,
    ifExists = false,
  ): Promise<Outcome> {
    const operation = encode(Operation, { kind, ifExists });
    if (sizeOf(operation) > MAX_OPERATION_BYTES) {
      throw invalid("request", `is ${sizeOf(operation)} bytes; the limit is ${MAX_OPERATION_BYTES}`);
    }
    const searches = kind.case === "read" || kind.case === "take" || kind.case === "claim";
    const timeoutMs = searches && !ifExists ? (kind.value.timeoutMs ?? Number.POSITIVE_INFINITY) : 0;
    const deadlineMs =
      wholeNumber("deadlineMs", options.deadlineMs) ?? timeoutMs + (this.deadlineMs ?? DEFAULT_PATIENCE_MS);
    return this.dispatcher.call({
      operation,
      near,
      changes: kind.case !== "read" && kind.case !== "count" && kind.case !== "status",
      waits: timeoutMs > 0,
      deadlineMs: Math.max(1, deadlineMs),
      signal: options.signal,
      read,
    });
  }
}

export function requestIdOf({ requestId }: ChangeOptions): string {
  return requestId === undefined ? "" : checkedText("requestId", requestId);
}

export function writtenOf({ ids, leaseMs }: Result): Written[] {
  return ids.map((id) => ({ id, leaseMs }));
}
