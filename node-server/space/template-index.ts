import type { Span } from "../../protocol/span.ts";
import { type Indexing, keyOf, type Lookup } from "./lookup.ts";
import type { Matcher } from "./matcher.ts";
import { OrderTree } from "./order-tree.ts";

interface Filed {
  readonly indexing: Indexing;
  readonly tree: OrderTree;
}

/**
 * Finds the templates that a tuple may match without testing them all. Each template is filed under one of its
 * conditions, as ranges of keys. A range goes into the tree with its negated upper end as the stamp, so that the
 * tree's lowest-stamp pruning skips the ranges that end below a tuple's key.
 */
export class TemplateIndex<Item> {
  private readonly filed = new Map<string, Filed>();
  /** Templates with no equality and no numeric bound. Each is tested against every tuple of its type. */
  private readonly unfiled = new Set<Item>();
  private readonly items: (Item | undefined)[] = [];
  private readonly freeNumbers: number[] = [];

  /** Returns a function that removes the item. */
  add(matcher: Matcher, item: Item): () => void {
    const lookup = this.leastCrowded(matcher);
    if (!lookup) {
      this.unfiled.add(item);
      return () => this.unfiled.delete(item);
    }
    const filed = this.filed.get(lookup.name) ?? { indexing: lookup, tree: new OrderTree() };
    this.filed.set(lookup.name, filed);
    const number = this.freeNumbers.pop() ?? this.items.length;
    this.items[number] = item;
    for (const { low, high } of lookup.ranges) filed.tree.insert(low, -high, number);
    return () => {
      for (const { low, high } of lookup.ranges) filed.tree.remove(low, -high, number);
      if (filed.tree.size === 0) this.filed.delete(lookup.name);
      this.items[number] = undefined;
      this.freeNumbers.push(number);
    };
  }

  forEachCandidate(tuple: Span, visit: (item: Item) => void): void {
    for (const item of this.unfiled) visit(item);
    for (const { indexing, tree } of this.filed.values()) {
      const key = keyOf(indexing, tuple);
      if (key === undefined) continue;
      const low = indexing.by === "hash" ? key : Number.NEGATIVE_INFINITY;
      const visitNumber = (number: number): boolean => {
        visit(this.items[number] as Item);
        return false;
      };
      tree.scan({ low, high: key }, visitNumber, -key);
    }
  }

  /** Of `{ kind: "reply", id: 17 }` this picks the id, once a few templates share the kind. */
  private leastCrowded({ lookups }: Matcher): Lookup | undefined {
    let best: Lookup | undefined;
    let fewest = Number.POSITIVE_INFINITY;
    for (const lookup of lookups) {
      if (lookup.by === "text" || lookup.ranges.length === 0) continue;
      const crowd = this.filed.get(lookup.name)?.tree.count(lookup.ranges[0]) ?? 0;
      if (crowd < fewest) [best, fewest] = [lookup, crowd];
    }
    return best;
  }
}
