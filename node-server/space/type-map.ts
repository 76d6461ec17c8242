/** A map keyed by space and type, without the cost of joining the two into one string. */
export class TypeMap<Value> {
  size = 0;
  private readonly spaces = new Map<string, Map<string, Value>>();

  get(space: string, type: string): Value | undefined {
    return this.spaces.get(space)?.get(type);
  }

  /** The key must be new. Returns the value. */
  add(space: string, type: string, value: Value): Value {
    const types = this.spaces.get(space) ?? new Map<string, Value>();
    this.spaces.set(space, types.set(type, value));
    this.size++;
    return value;
  }

  delete(space: string, type: string): void {
    const types = this.spaces.get(space);
    if (types?.delete(type)) this.size--;
    if (types?.size === 0) this.spaces.delete(space);
  }

  *values(): Generator<Value> {
    for (const types of this.spaces.values()) yield* types.values();
  }
}
