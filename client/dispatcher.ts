import { randomBytes } from "node:crypto";
import { decode } from "../protocol/codec.ts";
import { cancelledError, TupleSpaceError } from "../protocol/errors.ts";
import { type Call, type PipelineRequest, Result } from "../protocol/generated/messages.ts";
import { MAX_OPEN_CALLS } from "../protocol/limits.ts";
import type { Frame, Reply } from "../protocol/link.ts";
import { Slots } from "../protocol/slots.ts";
import { type Span, sizeOf } from "../protocol/span.ts";
import { type NodeLink, Routes } from "./routes.ts";

const REVIEW_MS = 100;
const REVIEWS_PER_ACKNOWLEDGEMENT = 10;
/** The node keeps the deadline and names the cause. The client steps in only if the node is silent for longer. */
const DEADLINE_GRACE_MS = 1000;
/** How long a cancelled call, or `close`, waits to learn the outcome. */
const CANCEL_GRACE_MS = 5000;

export interface Request<Outcome> {
  readonly operation: Span;
  /** The own partition of the node that should get it. */
  readonly near: number | undefined;
  /** Whether it changes anything, and so must keep one home through its retries. */
  readonly changes: boolean;
  /** Whether it may wait for a match, so that `close` has to cancel it. */
  readonly waits: boolean;
  /** Infinite for a search that waits until a match comes. */
  readonly deadlineMs: number;
  readonly signal: AbortSignal | undefined;
  read(result: Result): Outcome;
}

/** One call, from its first try to its outcome. */
class Pending implements Reply {
  link: NodeLink | undefined;
  tag = 0;
  home: number | undefined;
  cancelled = false;
  /** When the client stops waiting, counted from the start. */
  limitMs: number;
  trouble: TupleSpaceError | undefined;
  onAbort: (() => void) | undefined;
  readonly startedAtMs = performance.now();
  readonly slot: number;
  readonly sequence: number;
  readonly request: Request<unknown>;
  readonly resolve: (outcome: unknown) => void;
  readonly reject: (error: unknown) => void;
  private readonly dispatcher: Dispatcher;

  constructor(
    dispatcher: Dispatcher,
    request: Request<unknown>,
    resolve: Pending["resolve"],
    reject: Pending["reject"],
  ) {
    ({ slot: this.slot, sequence: this.sequence } = dispatcher.slots.take());
    this.dispatcher = dispatcher;
    this.request = request;
    this.limitMs = request.deadlineMs;
    this.resolve = resolve;
    this.reject = reject;
  }

  answer(result: Span): void {
    if (!this.dispatcher.conclude(this, true)) return;
    this.resolve(this.request.read(decode(Result, result)));
  }

  fail(error: TupleSpaceError): void {
    this.link = undefined;
    // The next review sends it again, or ends it at its deadline.
    if (error.code === "UNAVAILABLE") this.trouble = error;
    else if (this.dispatcher.conclude(this, error.code !== "DEADLINE_EXCEEDED")) this.reject(error);
  }
}

/** Sends calls to the swarm and repeats them, under the same id, until each has an answer or its deadline passes. */
export class Dispatcher {
  readonly slots = new Slots(randomBytes(12).toString("base64url"));
  private readonly routes: Routes;
  /** By slot. */
  private readonly pending: (Pending | undefined)[] = [];
  private openCalls = 0;
  /** Records from this sequence on are never acknowledged, since a home may still need one to put a tuple back. */
  private firstUnknown = Number.POSITIVE_INFINITY;
  private answeredBelow = 0;
  private reviews = 0;
  private closing: Promise<void> | undefined;
  private onChange: (() => void) | undefined;
  private readonly timer = setInterval(() => this.review(), REVIEW_MS);

  constructor(address: string, direct: boolean) {
    this.routes = new Routes(
      address,
      direct,
      (frame) => this.frame(frame),
      () => {
        this.onChange?.();
        for (const pending of this.pending) if (pending && !pending.link) this.send(pending);
      },
    );
  }

  /** Resolves when a node has answered. */
  async ready(timeoutMs: number): Promise<void> {
    const { entry } = this.routes;
    if (await this.until(() => entry.greeting !== undefined, timeoutMs)) return;
    const error = new TupleSpaceError("UNAVAILABLE", `no tuple space answers at ${entry.address}: ${entry.trouble}`);
    await this.close();
    throw error;
  }

  call<Outcome>(request: Request<Outcome>): Promise<Outcome> {
    return new Promise((resolve, reject) => {
      if (this.closing) throw new TupleSpaceError("CANCELLED", "the client is closed");
      if (request.signal?.aborted) throw cancelledError();
      if (this.openCalls >= MAX_OPEN_CALLS / 2) {
        throw new TupleSpaceError(
          "RESOURCE_EXHAUSTED",
          `the client has ${this.openCalls} open calls, which is its limit`,
        );
      }
      const pending = new Pending(this, request, resolve as Pending["resolve"], reject);
      this.pending[pending.slot] = pending;
      this.openCalls++;
      if (request.signal) {
        pending.onAbort = () => this.cancel(pending);
        request.signal.addEventListener("abort", pending.onAbort);
      }
      this.send(pending);
    });
  }

  /** Cancels the searches that are waiting, lets the other calls finish, and disconnects. */
  close(): Promise<void> {
    this.closing ??= this.drain();
    return this.closing;
  }

  /** Ends a call, unless it has ended already. `known`: a node has said what became of it. */
  conclude(pending: Pending, known: boolean): boolean {
    if (this.pending[pending.slot] !== pending) return false;
    this.pending[pending.slot] = undefined;
    this.openCalls--;
    if (pending.onAbort) pending.request.signal?.removeEventListener("abort", pending.onAbort);
    if (known || pending.home === undefined) this.slots.give(pending.slot);
    else this.firstUnknown = Math.min(this.firstUnknown, pending.sequence);
    this.onChange?.();
    return true;
  }

  private send(pending: Pending): void {
    const { request, slot, sequence } = pending;
    const link = this.routes.linkTo(pending.home ?? request.near);
    if (!link?.greeting) return;
    if (request.changes) pending.home ??= link.greeting.partition;
    const call: Call = {
      tag: 0,
      operation: request.operation,
      deadlineMs: Number.isFinite(request.deadlineMs) ? request.deadlineMs : 0,
      slot,
      sequence,
      home: pending.home ?? 0,
      elapsedMs: pending.trouble ? Math.floor(performance.now() - pending.startedAtMs) : 0,
    };
    pending.link = link;
    link.send(call, sizeOf(request.operation), pending);
    pending.tag = call.tag;
    if (pending.cancelled) link.end("cancel", call.tag, pending);
  }

  private cancel(pending: Pending): void {
    pending.cancelled = true;
    pending.limitMs = Math.min(pending.limitMs, performance.now() - pending.startedAtMs + CANCEL_GRACE_MS);
    if (pending.link) pending.link.end("cancel", pending.tag, pending);
    else if (pending.home === undefined && this.conclude(pending, true)) pending.reject(cancelledError());
  }

  private giveUp(pending: Pending, error: TupleSpaceError): void {
    pending.link?.end("cancel", pending.tag, pending);
    if (this.conclude(pending, false)) pending.reject(error);
  }

  private review(): void {
    const nowMs = performance.now();
    const { entry } = this.routes;
    let lowest = Math.min(this.firstUnknown, this.slots.nextSequence);
    for (const pending of this.openCalls > 0 ? this.pending : []) {
      if (!pending) continue;
      lowest = Math.min(lowest, pending.sequence);
      if (nowMs - pending.startedAtMs >= pending.limitMs + (pending.link ? DEADLINE_GRACE_MS : 0)) {
        const silence = pending.link
          ? `${pending.link.address} is silent`
          : `no link to ${entry.address}: ${entry.trouble}`;
        this.giveUp(pending, pending.trouble ?? new TupleSpaceError("UNAVAILABLE", silence));
      } else if (!pending.link) {
        this.send(pending);
      }
    }
    this.routes.review(nowMs);
    if (++this.reviews % REVIEWS_PER_ACKNOWLEDGEMENT === 0) this.acknowledge(lowest);
  }

  /** Lets the nodes drop the answers in slots that a burst used once. */
  private acknowledge(below: number): void {
    if (below <= Math.max(1, this.answeredBelow)) return;
    this.answeredBelow = below;
    for (const link of this.routes.links)
      link.sendNow({ ...this.frame({ calls: [], cancel: [], abandon: [] }), answeredBelow: below });
  }

  private frame({ calls, cancel }: Frame<Call>): PipelineRequest {
    return { calls, cancel, session: this.slots.session, answeredBelow: 0 };
  }

  private async drain(): Promise<void> {
    for (const pending of this.pending) if (pending?.request.waits) this.cancel(pending);
    await this.until(() => this.openCalls === 0, CANCEL_GRACE_MS);
    const error = new TupleSpaceError("UNAVAILABLE", "the client was closed before the swarm answered");
    for (const pending of this.pending) if (pending) this.giveUp(pending, error);
    clearInterval(this.timer);
    this.routes.close();
  }

  private until(condition: () => boolean, timeoutMs: number): Promise<boolean> {
    return new Promise<boolean>((resolve) => {
      const finish = (met: boolean): void => {
        clearTimeout(timer);
        this.onChange = undefined;
        resolve(met);
      };
      const timer = setTimeout(finish, Math.min(timeoutMs, 2 ** 31 - 1), false);
      this.onChange = () => condition() && finish(true);
      this.onChange();
    });
  }
}
