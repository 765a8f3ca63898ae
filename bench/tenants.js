// The broker's workload: each binding is one tenant's, and each message must reach that tenant's queue.

import assert from 'node:assert/strict';
import { inParallel, where } from '../harness/client.js';
import { range } from './measure.js';

const QUEUES = 20;
const tenant = (/** @type {number} */ n) => `t${String(n).padStart(5, '0')}`;

/** @typedef {{ key: string, args?: object, headers?: object }} Addressing  of both a binding and its messages */
/** @type {Record<string, (name: string) => Addressing>} */
export const TYPES = {
  direct: (name) => ({ key: name }),
  json: (name) => ({ key: name, args: where({ tenant: name, 'order.status': 'paid' }) }),
  topic: (name) => ({ key: `orders.${name}.paid` }),
  headers: (name) => ({
    key: name,
    args: { 'x-match': 'all', tenant: name, status: 'paid' },
    headers: { tenant: name, status: 'paid' },
  }),
  // It keeps one selector for each key and queue, so the keys must differ.
  'x-jms-topic': (name) => ({
    key: name,
    args: { rjms_erlang_selector: `{'=',{'ident',<<"tenant">>},<<"${name}">>}.` },
    headers: { tenant: name },
  }),
};

/** An order of about this many bytes, with the filtered fields at both ends. @param {number} bytes */
export function orders(bytes) {
  const line = (/** @type {number} */ n) => ({
    sku: `sku-${n}`,
    title: 'A thing that people buy',
    qty: 1 + (n % 5),
    price: 9.99 + (n % 100),
  });
  const template = Buffer.from(
    JSON.stringify({
      tenant: tenant(0),
      id: 1234567,
      placed: '2026-05-01',
      lines: range(Math.floor((bytes - 90) / 74)).map(line),
      order: { status: 'paid' },
    }),
  );
  return (/** @type {number} */ n) => {
    const body = Buffer.from(template);
    body.write(tenant(n), '{"tenant":"'.length);
    return body;
  };
}

export class Tenants {
  arrived = () => {};

  /** @param {import('../harness/client.js').Client} client */
  constructor(client) {
    this.client = client;
  }

  /** Declares the queues, and checks whatever arrives in them. */
  async listen() {
    for (const n of range(QUEUES)) {
      const check = (/** @type {import('amqplib').Message | null} */ message) => {
        assert.equal(Number(message?.content.toString('latin1', 12, 17)) % QUEUES, n);
        this.arrived();
      };
      await this.client.channel.consume(await this.client.queue({}, `tenants${n}`), check, { noAck: true });
    }
    this.publisher = await this.client.connection.createChannel();
    return this;
  }

  /** @param {string} type @param {number} bindings */
  async exchange(type, bindings) {
    const name = await this.client.exchange({}, type);
    await inParallel(this.client, bindings, (channel, n) => {
      const { key, args } = TYPES[type](tenant(n));
      return channel.bindQueue(`tenants${n % QUEUES}`, name, key, args);
    });
    return { name, type, bindings };
  }

  /**
   * Keeps `window` messages in flight until `count` have arrived.
   * @param {{ name: string, type: string, bindings: number }} exchange
   * @param {(n: number) => Buffer} body
   * @param {number} count
   * @param {number} window
   * @param {import('./interfaces.js').Send} [over]  another protocol than AMQP 0-9-1
   * @returns {Promise<void>}
   */
  send({ name, type, bindings }, body, count, window, over) {
    let [sent, arrived] = [0, 0];
    const publish = () => {
      const n = Math.floor(Math.random() * bindings);
      const { key, headers } = TYPES[type](tenant(n));
      sent++;
      if (over) over(name, key, body(n));
      else this.publisher?.publish(name, key, body(n), { headers });
    };
    return new Promise((resolve, reject) => {
      const timer = setTimeout(() => reject(new Error(`${type}: ${arrived} of ${count} arrived`)), 30_000);
      this.arrived = () => {
        if (++arrived === count) resolve(clearTimeout(timer));
        else if (sent < count) publish();
      };
      range(Math.min(window, count)).forEach(publish);
    });
  }
}
