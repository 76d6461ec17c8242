/**
 * A `number` travels as a double and a `bigint` as an int64, and each comes back as it was written. They match by
 * value, so `1` equals `1n`. Anything else, such as a `Date`, `undefined` or `NaN`, is refused.
 */
export type Value = null | boolean | number | bigint | string | Uint8Array | Value[] | Fields;

export interface Fields {
  [name: string]: Value;
}

export interface Tuple {
  /** A dotted name. A template for `product` also matches `product.imported`. */
  type: string;
  fields: Fields;
  /** Tuples that share a key live on one node. */
  key?: string;
}

export type ValueType = "null" | "boolean" | "number" | "int64" | "string" | "bytes" | "list" | "map";

type Ordered = number | bigint | string | Uint8Array;

/** All that are given must hold. */
export interface Operators {
  /** Plain equality, for a map whose own names start with `$`. */
  $eq?: Value;
  /** Also holds when the field is missing. */
  $ne?: Value;
  $gt?: Ordered;
  $gte?: Ordered;
  $lt?: Ordered;
  $lte?: Ordered;
  $in?: readonly Value[];
  $prefix?: string | Uint8Array;
  $exists?: boolean;
  /** `number` includes int64. */
  $type?: ValueType;
  /** An element of a list, or a part of a string or of bytes. */
  $contains?: Value;
}

export interface Template {
  type: string;
  /** By field name or dotted path. A plain value means equality, and a field left out matches anything. */
  where?: Record<string, Value | Operators>;
  /** Leaves subtypes out. */
  exact?: boolean;
}

export interface ConnectOptions {
  /** Default: `default`. */
  space?: string;
  /** How long calls keep trying beyond their timeout (default: 30 seconds), and `connect` itself (10 seconds). */
  deadlineMs?: number;
  /** Set it to false to send everything through the given address, and never straight to other nodes. */
  direct?: boolean;
}

export interface CallOptions {
  /** How long the call may take in all while a node is down. Default: 30 seconds beyond its timeout. */
  deadlineMs?: number;
  /** Rejects the call with CANCELLED if it has not taken effect. One that has resolves as usual. */
  signal?: AbortSignal;
}

export interface ChangeOptions extends CallOptions {
  /** Makes a repeat from another client or process safe for five minutes. The client's own retries need none. */
  requestId?: string;
}

export interface WriteOptions extends ChangeOptions {
  /** How long the tuple lives. Default: until it is taken. */
  leaseMs?: number;
}

export interface SearchOptions extends ChangeOptions {
  /** How long to wait for a match. Default: until one comes. */
  timeoutMs?: number;
}

export interface ClaimOptions extends SearchOptions {
  /** How long the worker has before the tuple comes back. Default: 30 seconds. */
  leaseMs?: number;
}

export interface CompleteOptions extends WriteOptions {
  /** Results, written in the same atomic step. `leaseMs` applies to them. */
  write?: Tuple[];
}

export interface Written {
  id: string;
  leaseMs: number | undefined;
}
