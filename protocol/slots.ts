/** Names one call for as long as it may be retried. */
export interface Ticket {
  readonly slot: number;
  readonly sequence: number;
}

/**
 * Hands out request ids for one session. A node keeps one retry record a slot, so using a slot again both
 * acknowledges its last answer and frees the record.
 */
export class Slots {
  readonly session: string;
  private readonly free: number[] = [];
  private slots = 0;
  private sequence = 0;

  constructor(session: string) {
    this.session = session;
  }

  get nextSequence(): number {
    return this.sequence + 1;
  }

  take(): Ticket {
    return { slot: this.free.pop() ?? this.slots++, sequence: ++this.sequence };
  }

  /** The next call in the slot wipes the record, so a take must be answered or withdrawn first. */
  give(slot: number): void {
    this.free.push(slot);
  }
}
