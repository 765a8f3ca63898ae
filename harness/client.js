// amqplib, with the few steps that tests and benchmarks take again and again.

import amqp from 'amqplib';

let names = 0;

/** The arguments of a binding with this JSON filter. @param {unknown} filter */
export const where = (filter) => ({ 'x-json-filters': typeof filter === 'string' ? filter : JSON.stringify(filter) });

export class Client {
  /** @param {{ url: string }} broker */
  static async connect(broker, vhost = '/') {
    const connection = await amqp.connect(`${broker.url}/${encodeURIComponent(vhost)}`, { noDelay: true });
    // Failures reach the caller through the call that met them.
    connection.on('error', () => {});
    return new Client(connection, await connection.createConfirmChannel());
  }

  /** @param {import('amqplib').ChannelModel} connection @param {import('amqplib').ConfirmChannel} channel */
  constructor(connection, channel) {
    this.connection = connection;
    this.channel = channel.on('error', () => {});
    this.returned = 0;
    channel.on('return', () => this.returned++);
  }

  /** Declares a durable exchange, and returns its name. @param {Record<string, unknown>} [args] */
  async exchange(args, type = 'json', name = `x${names++}`) {
    return (await this.channel.assertExchange(name, type, { arguments: args })).exchange;
  }

  /** Likewise for a queue. @param {Record<string, unknown>} [args] */
  async queue(args, name = `q${names++}`) {
    return (await this.channel.assertQueue(name, { arguments: args })).queue;
  }

  /** A new queue with one binding. @param {string} exchange @param {object} args @param {Record<string, unknown>} [queueArgs] */
  async subscribe(exchange, args, queueArgs) {
    const queue = await this.queue(queueArgs);
    await this.channel.bindQueue(queue, exchange, '', args);
    return queue;
  }

  /**
   * Resolves when the broker confirms. Anything but text and bytes is sent as JSON.
   * @param {string} exchange
   * @param {unknown} body
   * @param {import('amqplib').Options.Publish & { key?: string }} [options]
   * @returns {Promise<void>}
   */
  publish(exchange, body, options = {}) {
    const bytes = Buffer.isBuffer(body) ? body : Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));
    return new Promise((resolve, reject) =>
      this.channel.publish(exchange, options.key ?? '', bytes, options, (error) => (error ? reject(error) : resolve())),
    );
  }

  /** Publishes, and tells whether any queue took the message. @type {(...args: Parameters<Client['publish']>) => Promise<boolean>} */
  async routes(exchange, body, options) {
    const before = this.returned;
    await this.publish(exchange, body, { ...options, mandatory: true });
    return this.returned === before;
  }

  /** Empties a queue, and returns the bodies as text. @param {string} queue */
  async drain(queue) {
    const bodies = [];
    for (let message; (message = await this.channel.get(queue, { noAck: true }));)
      bodies.push(message.content.toString());
    return bodies;
  }

  /**
   * The text of the 406 that `action` earns on a channel of its own, or nothing if it succeeds.
   * @param {(channel: import('amqplib').Channel) => Promise<unknown>} action
   */
  async refusal(action) {
    const channel = (await this.connection.createChannel()).on('error', () => {});
    try {
      await action(channel);
      return void (await channel.close());
    } catch (error) {
      const text = /406 \(PRECONDITION-FAILED\) with message "PRECONDITION_FAILED - (.*)"$/s.exec(String(error))?.[1];
      if (text === undefined) throw error;
      return text;
    }
  }

  close() {
    // If the broker closes it at the same moment, amqplib never answers.
    return new Promise((resolve) => this.connection.once('close', resolve).close().then(resolve, resolve));
  }
}

/**
 * Runs `job` for each number below `count`, on several channels at once.
 * @param {Client} client
 * @param {number} count
 * @param {(channel: import('amqplib').Channel, n: number) => Promise<unknown>} job
 */
export async function inParallel(client, count, job) {
  let next = 0;
  const work = async () => {
    const channel = await client.connection.createChannel();
    while (next < count) await job(channel, next++);
    await channel.close();
  };
  await Promise.all(Array.from({ length: 8 }, work));
}
