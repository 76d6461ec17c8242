import type { Settings } from "../../protocol/generated/messages.ts";
import { LOG_SLACK_BYTES, STEP_TUPLES } from "../../protocol/limits.ts";
import { Slots } from "../../protocol/slots.ts";
import { checkpoint } from "../space/checkpoint.ts";
import { LocalSpace, type SpaceOptions } from "../space/local-space.ts";
import { recover } from "../space/recovery.ts";
import type { Execution } from "./execution.ts";
import { Field } from "./field.ts";
import { Gossiper } from "./gossip.ts";
import { Hunts } from "./hunts.ts";
import { Inbox } from "./inbox.ts";
import { Outbox } from "./outbox.ts";
import type { Peers } from "./peers.ts";
import { shedTuples } from "./placement.ts";
import type { Random } from "./random.ts";
import type { Swarm } from "./swarm.ts";
import type { SwarmMap } from "./swarm-map.ts";

const TICK_MS = 200;
const TICKS_PER_TIDY = 50;

export interface NodeOptions extends SpaceOptions {
  readonly map: SwarmMap;
  readonly peers: Peers;
  readonly random: Random;
  /** Unique to this run of the node. */
  readonly session: string;
}

/** A node without its I/O: the parts put together, and the work that they do in the background. */
export class SwarmNode implements Swarm {
  readonly space: LocalSpace<Execution>;
  readonly map: SwarmMap;
  readonly peers: Peers;
  readonly random: Random;
  readonly field: Field;
  readonly outbox: Outbox;
  readonly inbox: Inbox;
  readonly hunts: Hunts;
  readonly slots: Slots;
  readonly startedAtMs: number;
  openAttempts = 0;
  forwardingBytes = 0;
  private readonly gossiper: Gossiper;
  private readonly options: NodeOptions;
  private checkpointing = false;

  constructor(options: NodeOptions) {
    const { map, peers } = options;
    this.options = options;
    this.space = new LocalSpace(options);
    this.map = map;
    this.peers = peers;
    this.random = options.random;
    this.field = new Field(this.space, map, peers);
    this.outbox = new Outbox(this.space, map, peers, this.field);
    this.inbox = new Inbox(this.space, map, this.field);
    this.hunts = new Hunts(map, peers);
    this.slots = new Slots(options.session);
    this.gossiper = new Gossiper(this.field, map, peers);
    this.startedAtMs = options.clock.steadyMs();
  }

  /** Loads the node's partitions. It may be called on only after this. */
  async start(): Promise<void> {
    const { departures, marks } = await recover(this.space, this.options.store, this.map.ownedPartitions);
    this.inbox.resume(marks);
    this.outbox.resume(departures);
    this.space.diskBytes = await this.options.store.capacityBytes();
    this.tick(1);
  }

  /** The settings must have passed `faultInSettings`. */
  reconfigure(settings: Settings): void {
    this.map.settings = settings;
    this.field.rebuild();
  }

  onLinkChange(node: number): void {
    this.field.refresh(node);
    this.gossiper.forget(node);
    // The node may have restarted, which begins the window of its own records anew.
    this.space.records.renewAttempts((home) => this.map.settings.owners[home] === node);
  }

  /** Rewrites the log so that it holds little more than the live state. */
  async checkpoint(): Promise<void> {
    const { tuples, claims, records, journal, clock } = this.space;
    if (this.checkpointing) return;
    this.checkpointing = true;
    await checkpoint([tuples, claims, this.outbox, this.inbox, records], journal, this.options.store, clock);
    this.checkpointing = false;
  }

  private tick(ticks: number): void {
    const { space } = this;
    space.clock.after(TICK_MS, () => this.tick(ticks + 1));
    this.expire();
    shedTuples(this);
    this.field.tick();
    this.gossiper.tick();
    this.hunts.tick();
    if (space.journal.storedBytes > 2 * space.liveBytes + Math.min(LOG_SLACK_BYTES, space.diskBytes / 10)) {
      this.checkpoint().catch(this.options.onFailure);
    }
    if (ticks % TICKS_PER_TIDY === 0) this.tidy().catch(this.options.onFailure);
  }

  /** The slow chores, done every ten seconds. */
  async tidy(): Promise<void> {
    const { space, map, peers } = this;
    space.records.renewAttempts((home) => !map.owns(home) && !peers.isUp(map.settings.owners[home]));
    space.records.expire(TICK_MS * TICKS_PER_TIDY);
    space.tuples.catalog.tidy(space.clock.nowMs());
    this.field.rebuild();
    space.diskBytes = await this.options.store.capacityBytes();
  }

  private expire(): void {
    if (this.space.tuples.expire(STEP_TUPLES) === STEP_TUPLES) this.space.clock.defer(() => this.expire());
  }
}
