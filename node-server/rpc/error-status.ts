import { Metadata, type StatusObject } from "@grpc/grpc-js";
import { encode } from "../../protocol/codec.ts";
import { type TupleSpaceError, toFailure } from "../../protocol/errors.ts";
import { BadRequest, ErrorInfo, Status } from "../../protocol/generated/messages.ts";
import { bufferOf } from "../../protocol/span.ts";

/** A message may quote a user's field name, and stock clients refuse trailers above 8 KiB. */
const MAX_QUOTED_CHARACTERS = 300;

function shorten(text: string): string {
  const half = MAX_QUOTED_CHARACTERS / 2;
  return text.length > MAX_QUOTED_CHARACTERS ? `${text.slice(0, half)}...${text.slice(-half)}`.toWellFormed() : text;
}

/** An error as a gRPC status with google.rpc details. */
export function statusOf(error: TupleSpaceError): StatusObject {
  const { code } = toFailure(error);
  const message = shorten(error.message);
  const info = encode(ErrorInfo, { reason: error.code, domain: "tuplespace.dev" });
  const details = [{ typeUrl: "type.googleapis.com/google.rpc.ErrorInfo", value: info }];
  if (error.field !== "") {
    const fieldViolations = [{ field: shorten(error.field), description: message }];
    details.push({
      typeUrl: "type.googleapis.com/google.rpc.BadRequest",
      value: encode(BadRequest, { fieldViolations }),
    });
  }
  const metadata = new Metadata();
  metadata.set("grpc-status-details-bin", bufferOf(encode(Status, { code, message, details })));
  return { code, details: message, metadata };
}
