// Accounts for each message of the soak. It knows nothing of the engine: where a message belongs
// follows from how it was made.

export class Ledger {
  /** The queues that a message has yet to reach, by its id. */
  #open = new Map();
  #confirmed = new Set();
  #expected = [];
  confirmed = 0;
  misrouted = [];
  duplicated = [];

  /** Registers a message for these queues and no others, and returns its id. */
  expect(queues) {
    const id = this.#expected.push(queues.join()) - 1;
    if (queues.length) this.#open.set(id, new Set(queues));
    return id;
  }

  confirm(id) {
    this.confirmed++;
    if (this.#open.has(id)) this.#confirmed.add(id);
  }

  arrive(id, queue, redelivered) {
    const waiting = this.#open.get(id);
    if (!this.#expected[id].split(',').includes(queue)) this.misrouted.push({ id, queue });
    else if (!waiting?.delete(queue) && !redelivered) this.duplicated.push({ id, queue });
    if (waiting?.size === 0) {
      this.#open.delete(id);
      this.#confirmed.delete(id);
    }
  }

  /** Confirmed messages that have not reached all their queues. */
  get lost() {
    return [...this.#confirmed].map((id) => ({ id, queues: [...this.#open.get(id)] }));
  }
}
