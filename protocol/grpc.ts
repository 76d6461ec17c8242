import { type ChannelOptions, Client, credentials, type MethodDefinition } from "@grpc/grpc-js";
import { decode, encode, type Method } from "./codec.ts";
import { MAX_MESSAGE_BYTES } from "./limits.ts";
import { bufferOf, spanOf } from "./span.ts";

/** Settings that both ends share. Pings find a frozen or cut-off peer, which TCP alone would wait on for minutes. */
export const CONNECTION_OPTIONS: ChannelOptions = {
  "grpc.max_receive_message_length": MAX_MESSAGE_BYTES,
  "grpc.keepalive_time_ms": 5000,
  "grpc.keepalive_timeout_ms": 10_000,
  "grpc.enable_channelz": 0,
  // The default window of 64 KiB would cost large batches many round trips.
  "grpc-node.flow_control_window": 4 * 1024 * 1024,
};

/** Opens a connection of its own, so that closing and dialling again resolves the name afresh. */
export function dial(address: string): Client {
  return new Client(address, credentials.createInsecure(), {
    ...CONNECTION_OPTIONS,
    "grpc.use_local_subchannel_pool": 1,
    "grpc.enable_retries": 0,
    // Saves a DNS query for a TXT record on each connection.
    "grpc.service_config_disable_resolution": 1,
  });
}

export function definitionOf<Request, Response>(
  method: Method<Request, Response>,
): MethodDefinition<Request, Response> {
  return {
    path: method.path,
    requestStream: method.streaming,
    responseStream: method.streaming,
    requestSerialize: (message) => bufferOf(encode(method.request, message)),
    requestDeserialize: (bytes) => decode(method.request, spanOf(bytes)),
    responseSerialize: (message) => bufferOf(encode(method.response, message)),
    responseDeserialize: (bytes) => decode(method.response, spanOf(bytes)),
  };
}

/** One unary call on a connection of its own. It rejects with grpc-js's `ServiceError`. */
export function callOnce<Request, Response>(
  address: string,
  method: Method<Request, Response>,
  request: Request,
  timeoutMs: number,
): Promise<Response> {
  const client = dial(address);
  const { path, requestSerialize, responseDeserialize } = definitionOf(method);
  const options = { deadline: Date.now() + timeoutMs };
  return new Promise<Response>((resolve, reject) => {
    client.makeUnaryRequest(path, requestSerialize, responseDeserialize, request, options, (error, response) =>
      response ? resolve(response) : reject(error),
    );
  }).finally(() => client.close());
}
