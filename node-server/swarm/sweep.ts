// The sweep asks every node, which is what makes searches and counts complete. Nodes answer at different moments and
// tuples move in between, so the answers carry counters, and a node whose answer they prove stale is asked again.

import { decode } from "../../protocol/codec.ts";
import { TupleSpaceError } from "../../protocol/errors.ts";
import { type Counter, type Probe, Sighting } from "../../protocol/generated/messages.ts";
import { sleep } from "../space/clock.ts";
import type { Count, Search } from "../space/command.ts";
import type { Execution } from "./execution.ts";
import { isUnavailable, RETRY_DELAY_MS } from "./peers.ts";
import type { Swarm } from "./swarm.ts";

/** A node's answers to one sweep, oldest first, by the node's own partition. */
type Sightings = Map<number, Sighting[]>;

/** Answers a probe. A match that is on its way out is waited for, so that it shows at one end or the other. */
export async function answerProbe(swarm: Swarm, probe: Probe): Promise<Sighting> {
  const { space, map, outbox, inbox } = swarm;
  const matcher = space.matchers.of(probe.template);
  // Tuples written after the first answer need not be found, so a steady writer cannot hold a sweep up.
  const writtenBy = probe.again ? 0 : space.stamps.last;
  const counters = (stamps: Map<number, number>): Counter[] =>
    Array.from(stamps, ([node, stamp]) => ({ partition: map.members[node].partition, stamp }));
  for (;;) {
    const matches = space.tuples.count(probe.space, matcher, probe.count ? Number.POSITIVE_INFINITY : 1);
    const leaving = (matches > 0 && !probe.count ? [] : outbox.departures()).filter(
      ({ slot, number, migration }) =>
        (migration || number <= writtenBy) && space.tuples.isMatch(slot, probe.space, matcher),
    );
    if (leaving.length === 0) {
      return {
        matches,
        mapVersion: map.settings.version,
        uptimeMs: space.clock.steadyMs() - swarm.startedAtMs,
        stamp: space.stamps.next(),
        handed: counters(probe.again ? outbox.handed.migrated : outbox.handed.any),
        received: counters(inbox.received),
      };
    }
    if (!(await outbox.delivered(leaving))) throw new TupleSpaceError("UNAVAILABLE", "a match is held up in transit");
  }
}

/**
 * The nodes to ask again: those that answered before a tuple reached them and, for a count, those that answered before
 * a tuple left them for a node that has counted it too.
 */
function staleNodes(sightings: Sightings, counting: boolean): number[] {
  const stale = new Set<number>();
  for (const answers of sightings.values()) {
    for (const { handed, received } of answers) {
      for (const { partition, stamp } of counting ? [...handed, ...received] : handed) {
        if ((sightings.get(partition)?.at(-1)?.stamp ?? 0) < stamp) stale.add(partition);
      }
    }
  }
  return [...stale];
}

/** A node that has a match, or undefined if none has. */
export async function locateMatch(swarm: Swarm, execution: Execution, search: Search): Promise<number | undefined> {
  for (const [partition, answers] of await sweep(swarm, execution, search)) {
    if (answers.some((answer) => answer.matches > 0)) return swarm.map.ownerOf(partition);
  }
  return undefined;
}

export async function countMatches(swarm: Swarm, execution: Execution, count: Count): Promise<number> {
  let sum = 0;
  for (const answers of (await sweep(swarm, execution, count)).values()) sum += answers[answers.length - 1].matches;
  return sum;
}

/** Keeps trying while a node is down, until the execution has settled. */
async function sweep(swarm: Swarm, execution: Execution, query: Search | Count): Promise<Sightings> {
  for (;;) {
    try {
      return await sweepOnce(swarm, query);
    } catch (error) {
      if (!isUnavailable(error)) throw error;
      await sleep(swarm.space.clock, RETRY_DELAY_MS);
      if (execution.settled) throw error;
    }
  }
}

async function sweepOnce(swarm: Swarm, { kind, space, matcher }: Search | Count): Promise<Sightings> {
  const { map, peers } = swarm;
  const { clock } = swarm.space;
  const { version } = map.settings;
  const startedAtMs = clock.steadyMs();
  const count = kind === "count";
  const sightings: Sightings = new Map();
  let onFound: () => void;
  const found = new Promise<void>((resolve) => {
    onFound = resolve;
  });

  const ask = async (partition: number): Promise<void> => {
    const earlier = sightings.get(partition) ?? [];
    const probe = { space, template: matcher.template, count, again: earlier.length > 0 };
    const sighting = map.owns(partition)
      ? await answerProbe(swarm, probe)
      : decode(Sighting, await peers.call(map.ownerOf(partition), { case: "probe", value: probe }).answer);
    sightings.set(partition, [...earlier, sighting]);
    if (!count && sighting.matches > 0) return onFound();
    if (sighting.mapVersion !== version || sighting.uptimeMs < clock.steadyMs() - startedAtMs) {
      throw new TupleSpaceError("UNAVAILABLE", "the map changed or a node restarted during the sweep");
    }
  };

  for (
    let asked = map.members.map((member) => member.partition);
    asked.length > 0;
    asked = staleNodes(sightings, count)
  ) {
    // A match on one node ends the sweep, even if another is down or slow.
    const outcomes = await Promise.race([found, Promise.allSettled(asked.map(ask))]);
    if (!outcomes) break;
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }
  return sightings;
}
