import { Reader } from "./reader.ts";
import type { Span } from "./span.ts";
import { Writer } from "./writer.ts";

/** What the generator makes of each message. Fields of the types that stay encoded are spans. */
export interface Codec<Message> {
  create(fields?: Partial<Message>): Message;
  write(writer: Writer, message: Message): void;
  read(reader: Reader, end: number): Message;
}

export interface Method<Request, Response> {
  readonly path: string;
  readonly streaming: boolean;
  readonly request: Codec<Request>;
  readonly response: Codec<Response>;
}

const shared = new Writer();

export function encode<Message>(codec: Pick<Codec<Message>, "write">, message: Message): Span {
  shared.reset();
  codec.write(shared, message);
  return shared.finish();
}

export function decode<Message>(codec: Codec<Message>, span: Span, maxItems?: number): Message {
  return codec.read(new Reader(span, maxItems), span.end);
}
