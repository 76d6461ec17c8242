import { invalid } from "../protocol/errors.ts";
import type { NodeStatus, Result } from "../protocol/generated/messages.ts";
import { CONNECT_TIMEOUT_MS, MAX_HAUNTS } from "../protocol/limits.ts";
import { EMPTY } from "../protocol/span.ts";
import { Claim } from "./claim.ts";
import { Dispatcher } from "./dispatcher.ts";
import { decodeTuple, encodeTemplate, encodeTuples } from "./encoding.ts";
import { type Checked, checkedOptions, OPTIONS } from "./options.ts";
import { Requests, writtenOf } from "./requests.ts";
import type {
  CallOptions,
  ClaimOptions,
  CompleteOptions,
  ConnectOptions,
  SearchOptions,
  Template,
  Tuple,
  WriteOptions,
  Written,
} from "./types.ts";
import { checkedText } from "./values.ts";

/** Connects to a swarm through any one of its nodes, or through a Service in front of them. */
export async function connect(address: string, options: ConnectOptions = {}): Promise<Space> {
  if (!/^\S+:\d+$/.test(address)) throw invalid("address", `${JSON.stringify(address)} is not of the form HOST:PORT`);
  const { deadlineMs } = checkedOptions(options, OPTIONS.connect);
  const name = checkedText("space", options.space ?? "");
  const dispatcher = new Dispatcher(address, options.direct ?? true);
  await dispatcher.ready(deadlineMs ?? CONNECT_TIMEOUT_MS);
  return new Space(new Requests(dispatcher, deadlineMs), name);
}

const tuplesOf = ({ matches }: Result): Tuple[] => matches.map((match) => decodeTuple(match.tuple ?? EMPTY));
const firstTuple = (result: Result): Tuple | undefined => tuplesOf(result)[0];

/**
 * One named space of a swarm. Concurrent calls share messages by themselves, and each is retried safely when a
 * connection or a node fails. Every failure is a `TupleSpaceError`.
 */
export class Space {
  readonly #requests: Requests;
  readonly #name: string;
  /** For each type, the node where it was last written or found. The next call for the type goes straight there. */
  readonly #haunts = new Map<string, number>();

  /** @internal */
  constructor(requests: Requests, name: string) {
    this.#requests = requests;
    this.#name = name;
  }

  async write(tuple: Tuple, options: WriteOptions = {}): Promise<Written> {
    return await this.#write([tuple], options, ({ ids, leaseMs }) => ({ id: ids[0], leaseMs }));
  }

  /** Writes all of the tuples or none. */
  async writeMany(tuples: readonly Tuple[], options: WriteOptions = {}): Promise<Written[]> {
    return await this.#write(tuples, options, writtenOf);
  }

  /** Returns a match and leaves it in the space, or undefined when the timeout passes. */
  async read(template: Template, options: SearchOptions = {}): Promise<Tuple | undefined> {
    return await this.#search("read", template, checkedOptions(options, OPTIONS.search), firstTuple);
  }

  /** Like `read`, but does not wait for a match to be written. */
  async readIfExists(template: Template, options: SearchOptions = {}): Promise<Tuple | undefined> {
    return await this.#search("read", template, checkedOptions(options, OPTIONS.search), firstTuple, true);
  }

  /** Removes a match and returns it, or undefined when the timeout passes. A worker that may die should `claim`. */
  async take(template: Template, options: SearchOptions = {}): Promise<Tuple | undefined> {
    return await this.#search("take", template, checkedOptions(options, OPTIONS.search), firstTuple);
  }

  /** Like `take`, but does not wait for a match to be written. */
  async takeIfExists(template: Template, options: SearchOptions = {}): Promise<Tuple | undefined> {
    return await this.#search("take", template, checkedOptions(options, OPTIONS.search), firstTuple, true);
  }

  /** Takes up to `max` matches from one node, as soon as there is one. The list is empty when the timeout passes. */
  async takeMany(template: Template, options: SearchOptions & { max: number }): Promise<Tuple[]> {
    return await this.#search("take", template, checkedOptions(options, OPTIONS.takeMany), tuplesOf);
  }

  /** Hides a match until the claim is completed, is released or lapses. */
  async claim(template: Template, options: ClaimOptions = {}): Promise<Claim | undefined> {
    const checked = checkedOptions(options, OPTIONS.claim);
    return await this.#search("claim", template, checked, (result) => this.#claimsOf(result)[0]);
  }

  async claimMany(template: Template, options: ClaimOptions & { max: number }): Promise<Claim[]> {
    const checked = checkedOptions(options, OPTIONS.claimMany);
    return await this.#search("claim", template, checked, (result) => this.#claimsOf(result));
  }

  /** Completes claims that one node holds, such as those from one `claimMany`, in one atomic step. */
  completeMany(claims: readonly Claim[], options: CompleteOptions = {}): Promise<Written[]> {
    return Claim.completeAll(claims, options);
  }

  /** Counts the matches that are not claimed. */
  async count(template: Template, options: CallOptions = {}): Promise<number> {
    const checked = checkedOptions(options, OPTIONS.call);
    const value = { template: encodeTemplate(template), space: this.#name };
    return await this.#requests.send({ case: "count", value }, undefined, checked, (result) => result.count);
  }

  async status(options: CallOptions = {}): Promise<{ nodes: NodeStatus[] }> {
    const checked = checkedOptions(options, OPTIONS.call);
    return await this.#requests.send({ case: "status", value: {} }, undefined, checked, ({ nodes }) => ({ nodes }));
  }

  /** Rejects the searches that are waiting with CANCELLED, lets other calls finish, and disconnects. */
  close(): Promise<void> {
    return this.#requests.dispatcher.close();
  }

  #write<Outcome>(
    tuples: readonly Tuple[],
    options: WriteOptions,
    read: (result: Result) => Outcome,
  ): Promise<Outcome> {
    const checked = checkedOptions(options, OPTIONS.write);
    const { leaseMs, requestId } = checked;
    const value = { tuples: encodeTuples("tuples", tuples), leaseMs, space: this.#name, requestId };
    const type = tuples.at(-1)?.type ?? "";
    return this.#requests.send({ case: "write", value }, this.#haunts.get(type), checked, this.#noting(type, read));
  }

  #search<Outcome>(
    kind: "read" | "take" | "claim",
    template: Template,
    checked: Checked,
    read: (result: Result) => Outcome,
    ifExists = false,
  ): Promise<Outcome> {
    const { timeoutMs, requestId, leaseMs, max } = checked;
    const value = { template: encodeTemplate(template), timeoutMs, space: this.#name, requestId, leaseMs, max };
    const near = this.#haunts.get(template.type);
    return this.#requests.send({ case: kind, value }, near, checked, this.#noting(template.type, read), ifExists);
  }

  #noting<Outcome>(type: string, read: (result: Result) => Outcome): (result: Result) => Outcome {
    return (result) => {
      if (this.#haunts.size > MAX_HAUNTS) this.#haunts.clear();
      // Partition 0 is a hash partition, so here it means that nothing was found.
      if (result.partition !== 0) this.#haunts.set(type, result.partition);
      return read(result);
    };
  }

  #claimsOf({ matches, partition }: Result): Claim[] {
    return matches.map((match) => new Claim(this.#requests, match, partition));
  }
}
