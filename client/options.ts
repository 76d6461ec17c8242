// Checks of what JavaScript callers pass. A misspelt name is an error, since ignoring it could drop a result, widen a
// template or leave a call waiting for ever.

import { inRange, invalid } from "../protocol/errors.ts";
import { MAX_BATCH_TUPLES, MAX_DURATION_MS } from "../protocol/limits.ts";
import { checkedText, describeValue, isPlainObject } from "./values.ts";

export function checkedObject(field: string, value: unknown, known?: readonly string[]): Record<string, unknown> {
  if (!isPlainObject(value)) throw invalid(field, `must be a plain object, not ${describeValue(value)}`);
  if (!known) return value;
  for (const name in value) {
    if (value[name] !== undefined && !known.includes(name)) {
      throw invalid(`${field}.${name}`, `is not one of ${known.join(", ")}`);
    }
  }
  return value;
}

const CALL = ["deadlineMs", "signal"];
const CHANGE = [...CALL, "requestId"];

/** The options that each kind of call takes. */
export const OPTIONS = {
  connect: ["space", "deadlineMs", "direct"],
  call: CALL,
  change: CHANGE,
  write: ["leaseMs", ...CHANGE],
  complete: ["write", "leaseMs", ...CHANGE],
  search: ["timeoutMs", ...CHANGE],
  takeMany: ["max", "timeoutMs", ...CHANGE],
  claim: ["leaseMs", "timeoutMs", ...CHANGE],
  claimMany: ["max", "leaseMs", "timeoutMs", ...CHANGE],
};

/** Any call's options, ready for the wire. */
export interface Checked {
  readonly leaseMs: number | undefined;
  readonly timeoutMs: number | undefined;
  readonly deadlineMs: number | undefined;
  readonly max: number;
  readonly requestId: string;
  readonly signal: AbortSignal | undefined;
}

export function checkedOptions(options: unknown, known: readonly string[]): Checked {
  const { leaseMs, timeoutMs, deadlineMs, max, requestId = "", signal } = checkedObject("options", options, known);
  if (signal !== undefined && !(signal instanceof AbortSignal)) {
    throw invalid("signal", `must be an AbortSignal, not ${describeValue(signal)}`);
  }
  return {
    leaseMs: duration("leaseMs", leaseMs, 1),
    timeoutMs: timeoutMs === Number.POSITIVE_INFINITY ? undefined : duration("timeoutMs", timeoutMs, 0),
    deadlineMs: duration("deadlineMs", deadlineMs === Number.POSITIVE_INFINITY ? MAX_DURATION_MS : deadlineMs, 1),
    max: known.includes("max") ? whole("max", max, 1, MAX_BATCH_TUPLES) : 1,
    requestId: checkedText("requestId", requestId),
    signal,
  };
}

function duration(field: string, value: unknown, leastMs: number): number | undefined {
  return value === undefined ? undefined : whole(field, value, leastMs, MAX_DURATION_MS);
}

function whole(field: string, value: unknown, least: number, most: number): number {
  if (typeof value !== "number") throw invalid(field, `must be a number, not ${describeValue(value)}`);
  return Math.floor(inRange(field, value, least, most));
}
