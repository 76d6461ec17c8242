const SLAB_BYTES = 256 * 1024;

/** A buffer cut into cells of one size. */
export class Slab {
  readonly bytes: Buffer;
  readonly cellBytes: number;
  used = 0;
  private readonly freed: number[] = [];

  constructor(cellBytes: number) {
    this.cellBytes = cellBytes;
    this.bytes = Buffer.allocUnsafeSlow(cellBytes * Math.max(1, Math.floor(SLAB_BYTES / cellBytes)));
  }

  get full(): boolean {
    return this.used * this.cellBytes === this.bytes.length;
  }

  /** Returns the offset of a free cell. */
  takeCell(): number {
    const offset = this.freed.pop() ?? this.used * this.cellBytes;
    this.used++;
    return offset;
  }

  freeCell(offset: number): void {
    this.used--;
    if (this.used === 0) this.freed.length = 0;
    else this.freed.push(offset);
  }
}

interface SizeClass {
  current: Slab;
  /** Other slabs that have a free cell. */
  readonly spare: Set<Slab>;
}

/** Holds tuples' bytes outside the JavaScript heap, where they cost the garbage collector nothing. */
export class Slabs {
  private readonly classes = new Map<number, SizeClass>();

  /** A slab with a free cell of at least `size` bytes. Cell sizes are at most an eighth apart. */
  withRoomFor(size: number): Slab {
    const step = Math.max(8, 1 << (28 - Math.clz32(size | 8)));
    const cellBytes = Math.ceil(size / step) * step;
    let sizeClass = this.classes.get(cellBytes);
    if (!sizeClass) {
      sizeClass = { current: new Slab(cellBytes), spare: new Set() };
      this.classes.set(cellBytes, sizeClass);
    }
    if (sizeClass.current.full) {
      sizeClass.current = sizeClass.spare.values().next().value ?? new Slab(cellBytes);
      sizeClass.spare.delete(sizeClass.current);
    }
    return sizeClass.current;
  }

  /** A slab that becomes empty is forgotten, and so returns to the runtime. */
  free(slab: Slab, offset: number): void {
    const wasFull = slab.full;
    slab.freeCell(offset);
    if (!wasFull && slab.used > 0) return;
    const sizeClass = this.classes.get(slab.cellBytes);
    if (slab.used === 0) sizeClass?.spare.delete(slab);
    else if (slab !== sizeClass?.current) sizeClass?.spare.add(slab);
  }
}
