// Each unary call is an Operation in another shape, so that it meets the same handlers as a call on a stream.

import { decode, encode, type Method } from "../../protocol/codec.ts";
import { invalid } from "../../protocol/errors.ts";
import {
  Operation,
  Result,
  type SearchRequest,
  type SearchResponse,
  TupleSpaceService,
} from "../../protocol/generated/messages.ts";
import { MAX_LIST_ITEMS } from "../../protocol/limits.ts";
import type { Span } from "../../protocol/span.ts";

export interface UnaryMethod {
  readonly path: string;
  operationOf(request: Span): Span;
  responseOf(result: Span): Span;
}

function adapt<Request, Response>(
  method: Method<Request, Response>,
  kindOf: (request: Request) => Operation["kind"],
  fieldsOf: (result: Result) => Partial<NoInfer<Response>>,
  ifExists = false,
): UnaryMethod {
  return {
    path: method.path,
    operationOf: (request) =>
      encode(Operation, { kind: kindOf(decode(method.request, request, MAX_LIST_ITEMS)), ifExists }),
    responseOf: (result) => encode(method.response, method.response.create(fieldsOf(decode(Result, result)))),
  };
}

function one(kind: "read" | "take" | "claim"): (request: SearchRequest) => Operation["kind"] {
  return (request) => ({ case: kind, value: { ...request, max: 1 } });
}

const firstMatch = ({ matches }: Result): SearchResponse => ({ match: matches[0] });
/** The response's fields have the same names as the result's. */
const same = (result: Result): Result => result;
const service = TupleSpaceService;

export const UNARY_METHODS: UnaryMethod[] = [
  adapt(
    service.write,
    ({ tuple, ...rest }) => {
      if (!tuple) throw invalid("tuple", "is missing");
      return { case: "write", value: { ...rest, tuples: [tuple] } };
    },
    ({ ids, leaseMs }) => ({ id: ids[0], leaseMs }),
  ),
  adapt(service.writeMany, (value) => ({ case: "write", value }), same),
  adapt(service.read, one("read"), firstMatch),
  adapt(service.readIfExists, one("read"), firstMatch, true),
  adapt(service.take, one("take"), firstMatch),
  adapt(service.takeIfExists, one("take"), firstMatch, true),
  adapt(service.takeMany, (value) => ({ case: "take", value }), same),
  adapt(service.claim, one("claim"), firstMatch),
  adapt(service.claimMany, (value) => ({ case: "claim", value }), same),
  adapt(
    service.complete,
    ({ claimId, ...rest }) => ({ case: "complete", value: { ...rest, claimIds: [claimId] } }),
    same,
  ),
  adapt(service.completeMany, (value) => ({ case: "complete", value }), same),
  adapt(service.release, (value) => ({ case: "release", value }), same),
  adapt(service.extend, (value) => ({ case: "extend", value }), same),
  adapt(service.count, (value) => ({ case: "count", value }), same),
  adapt(service.status, (value) => ({ case: "status", value }), same),
];
