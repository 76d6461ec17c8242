import { tupleField, within } from "../../protocol/errors.ts";
import { FILL_LIMITS, SHED_TUPLES_PER_TICK, TUPLE_OVERHEAD_BYTES } from "../../protocol/limits.ts";
import { type Span, sizeOf } from "../../protocol/span.ts";
import type { ClaimChange, Incoming, Write } from "../space/command.ts";
import type { Shelf } from "../space/shelf.ts";
import { formatId } from "../space/stamps.ts";
import { runTupleAnt, saturation } from "./ants.ts";
import type { Departure } from "./outbox.ts";
import type { Swarm } from "./swarm.ts";

export interface Placed {
  readonly ids: string[];
  /** The tuples that are bound for other nodes. */
  readonly departures: Departure[];
  /** The own partition of the node that got the last tuple. */
  partition: number;
}

/**
 * Stores new tuples, all or none. Each is durable here first, so a write is one local commit wherever its tuples go.
 * The caller must run `waiters.serve`.
 */
export function placeTuples(
  swarm: Swarm,
  spaceName: string,
  command: Write | ClaimChange,
  replacedSlots: number[] = [],
): Placed {
  const { kind, tuples, leaseMs } = command;
  const { space, map } = swarm;
  if (kind !== "write") requireRoomForResults(swarm, tuples, replacedSlots);
  else if (tuples.length > 0) requireRoomForWrite(swarm, tuples);
  const shelves = tuples.map(({ type }, index) => {
    try {
      return space.tuples.catalog.admit(spaceName, type);
    } catch (error) {
      throw within(tupleField(kind === "write" ? "tuples" : "write", index, tuples.length), error);
    }
  });

  const origin = map.ownPartition;
  const expiresAtMs = leaseMs === undefined ? 0 : space.clock.nowMs() + leaseMs;
  const placed: Placed = { ids: [], departures: [], partition: origin };
  for (let index = 0; index < tuples.length; index++) {
    const { tuple, key } = tuples[index];
    const keyed = sizeOf(key) > 0;
    const target = keyed ? map.partitionOfKey(key) : sendAnt(swarm, shelves[index], tuple);
    const stamp = space.stamps.next();
    const partition = map.owns(target) ? target : origin;
    const added = { partition, keyed, row: stamp, stamp, origin, tuple, expiresAtMs, attempts: 0 };
    const slot = space.tuples.add(added, shelves[index]);
    if (partition === target) space.tuples.show(slot);
    else placed.departures.push(swarm.outbox.send(slot, target, false));
    placed.ids.push(formatId(stamp, origin));
    placed.partition = map.members[map.ownerOf(target)].partition;
  }
  return placed;
}

const costOf = (tuple: Span): number => sizeOf(tuple) + TUPLE_OVERHEAD_BYTES;

/** A write is refused if a node that must keep one of its tuples is full, or if there is no room to pass them on. */
function requireRoomForWrite({ space, map, field }: Swarm, tuples: Incoming[]): void {
  const keeperOfFree = field.closed.some((closed, node) => !closed && node !== map.self) ? undefined : map.self;
  let bytes = 0;
  let stayingBytes = 0;
  for (const { tuple, key } of tuples) {
    bytes += costOf(tuple);
    const keeper = sizeOf(key) > 0 ? map.ownerOf(map.partitionOfKey(key)) : keeperOfFree;
    if (keeper === map.self) stayingBytes += costOf(tuple);
    else if (keeper !== undefined && field.fillPercent(keeper) >= 100) throw map.fullError(keeper);
  }
  const overfull = stayingBytes > 0 && space.pressure(stayingBytes) > FILL_LIMITS.write;
  if (overfull || space.pressure(bytes) > FILL_LIMITS.passing) throw map.fullError(map.self);
}

/** Results need room only for what they add to the tuples that they replace, and may use the headroom. */
function requireRoomForResults({ space, map }: Swarm, results: Incoming[], replacedSlots: number[]): void {
  if (results.length === 0) return;
  let bytes = 0;
  for (const { tuple } of results) bytes += costOf(tuple);
  for (const slot of replacedSlots) bytes -= costOf(space.tuples.table.tuple(slot));
  if (bytes > 0 && !space.hasHeadroom(bytes)) throw map.fullError(map.self);
}

/** The partition for a free tuple. One that a blocked taker is waiting for stays here, which saves it a trip. */
function sendAnt({ space, map, field, random }: Swarm, shelf: Shelf, tuple: Span): number {
  if (map.members.length === 1) return map.ownPartition;
  const trace = field.traceOf(shelf);
  let node = runTupleAnt(field, trace, map.self, random);
  if (node !== map.self && saturation(field, map.self) < 1 && space.tuples.waiters.wants(shelf, tuple)) node = map.self;
  if (node === map.self) trace.pheromone[node]++;
  else trace.counts[node]++;
  return map.members[node].partition;
}

/** Sends some of the tuples above Mc to nodes that have room, starting with the most numerous type. */
export function shedTuples({ space, map, field, outbox, random }: Swarm): void {
  const { tuples } = space;
  const hasRoom = (node: number): boolean => saturation(field, node) < 1;
  field.refresh(map.self);
  let budget = Math.min(SHED_TUPLES_PER_TICK, field.tuples[map.self] - field.mc[map.self]);
  if (budget <= 0 || !map.others.some(hasRoom)) return;
  for (const shelf of [...tuples.catalog.all()].sort((a, b) => b.size - a.size)) {
    const slots: number[] = [];
    shelf.scan((slot) => !tuples.table.keyed[slot] && slots.push(slot) >= budget);
    for (const slot of slots) {
      const trace = field.traceOf(shelf);
      const node = runTupleAnt(field, trace, map.self, random);
      if (node === map.self || !hasRoom(node)) return;
      trace.counts[node]++;
      tuples.hide(slot);
      outbox.send(slot, map.members[node].partition, true);
      if (--budget === 0) return;
    }
  }
}
