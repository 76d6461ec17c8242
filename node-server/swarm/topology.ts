import { pickWeighted, type Random, seededRandom } from "./random.ts";

export interface Topology {
  /** Links a node on the ring before rewiring. Even. */
  k: number;
  /** The chance that a link is rewired. */
  p: number;
  seed: number;
}

export const DEFAULT_TOPOLOGY: Topology = { k: 4, p: 0.3, seed: 1 };

/** Each node's neighbours in a connected Watts-Strogatz graph, which is complete when `size` is at most k + 1. */
export function wattsStrogatz(size: number, { k, p, seed }: Topology): number[][] {
  const random = seededRandom(seed);
  const nodes = Array.from({ length: size }, (_, node) => node);
  const apart = (a: number, b: number): number => Math.min(Math.abs(a - b), size - Math.abs(a - b));
  const links = nodes.map((a) => new Set(nodes.filter((b) => a !== b && apart(a, b) <= k / 2)));
  for (let step = 1; step <= k / 2; step++) {
    for (const node of nodes) if (random() < p) rewire(links, node, (node + step) % size, random);
  }
  return links.map((neighbours) => [...neighbours].sort((a, b) => a - b));
}

/** Moves the far end of a link to a random node, unless that would cut the graph in two. */
function rewire(links: Set<number>[], node: number, old: number, random: Random): void {
  const fresh = pickWeighted([...links.keys()], (other) => (other === node || links[node].has(other) ? 0 : 1), random);
  if (fresh === undefined || !links[node].has(old)) return;
  const move = (from: number, to: number): void => {
    links[node].delete(from);
    links[from].delete(node);
    links[node].add(to);
    links[to].add(node);
  };
  move(old, fresh);
  if (!isConnected(links)) move(fresh, old);
}

function isConnected(links: Set<number>[]): boolean {
  const reached = new Set([0]);
  for (const node of reached) for (const neighbour of links[node]) reached.add(neighbour);
  return reached.size === links.length;
}
