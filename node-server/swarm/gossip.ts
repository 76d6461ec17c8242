import type { Field } from "./field.ts";
import type { Peers } from "./peers.ts";
import type { SwarmMap } from "./swarm-map.ts";

/** What one neighbour has been told since its link came up. */
interface Told {
  /** For each node, the stamp of its scent. */
  readonly stamps: number[];
  mapVersion: number;
  busy: boolean;
}

/** Passes scent along neighbour links. Only news is sent, so an idle swarm is silent. */
export class Gossiper {
  private readonly told = new Map<number, Told>();
  private readonly field: Field;
  private readonly map: SwarmMap;
  private readonly peers: Peers;

  constructor(field: Field, map: SwarmMap, peers: Peers) {
    this.field = field;
    this.map = map;
    this.peers = peers;
  }

  /** The neighbour may have restarted, so it hears everything again. */
  forget(neighbour: number): void {
    this.told.delete(neighbour);
  }

  tick(): void {
    for (const neighbour of this.field.neighbours[this.map.self]) if (this.peers.isUp(neighbour)) this.tell(neighbour);
  }

  private tell(neighbour: number): void {
    const told = this.told.get(neighbour) ?? { stamps: [], mapVersion: 0, busy: false };
    this.told.set(neighbour, told);
    if (told.busy) return;
    const scents = this.field.scents.flatMap((scent, node) => {
      if (!scent || node === neighbour || scent.stamp === told.stamps[node]) return [];
      told.stamps[node] = scent.stamp;
      return [scent];
    });
    const settings = told.mapVersion < this.map.settings.version ? this.map.settings : undefined;
    if (scents.length === 0 && !settings) return;
    told.mapVersion = this.map.settings.version;
    told.busy = true;
    this.peers.call(neighbour, { case: "gossip", value: { scents, settings } }).answer.then(
      () => {
        told.busy = false;
      },
      () => this.forget(neighbour),
    );
  }
}
