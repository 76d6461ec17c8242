export { type ErrorCode, TupleSpaceError } from "../protocol/errors.ts";
export type { NodeStatus } from "../protocol/generated/messages.ts";
export type { Claim } from "./claim.ts";
export { connect, type Space } from "./space.ts";
export type {
  CallOptions,
  ChangeOptions,
  ClaimOptions,
  CompleteOptions,
  ConnectOptions,
  Fields,
  Operators,
  SearchOptions,
  Template,
  Tuple,
  Value,
  ValueType,
  WriteOptions,
  Written,
} from "./types.ts";
