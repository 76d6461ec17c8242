import { invalid } from "../protocol/errors.ts";
import type { Match } from "../protocol/generated/messages.ts";
import { EMPTY } from "../protocol/span.ts";
import { decodeTuple, encodeTuples } from "./encoding.ts";
import { checkedOptions, OPTIONS } from "./options.ts";
import { type Requests, writtenOf } from "./requests.ts";
import type { ChangeOptions, CompleteOptions, Tuple, WriteOptions, Written } from "./types.ts";

/**
 * A tuple that is hidden from others while a worker handles it. It comes back when the lease lapses, and from then on
 * every method rejects with FAILED_PRECONDITION.
 */
export class Claim {
  readonly tuple: Tuple;
  /** The id that `write` returned for the tuple. */
  readonly tupleId: string;
  /** How often the tuple has been claimed, this time included. */
  readonly attempts: number;
  readonly #claimId: string;
  readonly #near: number;
  readonly #requests: Requests;

  /** @internal */
  constructor(requests: Requests, match: Match, near: number) {
    this.tuple = decodeTuple(match.tuple ?? EMPTY);
    this.tupleId = match.id;
    this.attempts = match.attempts;
    this.#claimId = match.claimId;
    this.#near = near;
    this.#requests = requests;
  }

  /** @internal */
  static async completeAll(claims: readonly Claim[], options: CompleteOptions): Promise<Written[]> {
    const checked = checkedOptions(options, OPTIONS.complete);
    const write = options.write === undefined ? [] : encodeTuples("write", options.write);
    if (!Array.isArray(claims) || !claims.every((claim) => claim instanceof Claim)) {
      throw invalid("claims", "must be an array of claims");
    }
    if (claims.length === 0) {
      if (write.length > 0) throw invalid("claims", "is empty, so there is nothing to write the results with");
      return [];
    }
    const claimIds = claims.map((claim) => claim.#claimId);
    const value = { claimIds, write, leaseMs: checked.leaseMs, requestId: checked.requestId };
    return await claims[0].#requests.send({ case: "complete", value }, claims[0].#near, checked, writtenOf);
  }

  /** Removes the tuple and writes the results, in one atomic step. */
  complete(options: CompleteOptions = {}): Promise<Written[]> {
    return Claim.completeAll([this], options);
  }

  /** Gives the tuple back at once, in its old place in the order. */
  async release(options: ChangeOptions = {}): Promise<void> {
    const checked = checkedOptions(options, OPTIONS.change);
    const value = { claimId: this.#claimId, requestId: checked.requestId };
    await this.#requests.send({ case: "release", value }, this.#near, checked, () => undefined);
  }

  /** Starts the lease anew, for `leaseMs` or as long as the last one. Returns its length. */
  async extend(options: WriteOptions = {}): Promise<number> {
    const checked = checkedOptions(options, OPTIONS.write);
    const value = { claimId: this.#claimId, leaseMs: checked.leaseMs, requestId: checked.requestId };
    return this.#requests.send({ case: "extend", value }, this.#near, checked, (result) => result.leaseMs ?? 0);
  }
}
