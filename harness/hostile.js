// What one tenant can do to a node with its own exchange. The tests check counts and bytes; the
// benchmark times what other tenants see meanwhile.

import { gzipSync } from 'node:zlib';
import { Client, where } from './client.js';
import { many, noise, zeros } from './costly.js';

/**
 * @typedef {object} Abuse
 * @property {() => object[]} bindings  their arguments
 * @property {() => import('./costly.js').Message} [message]
 * @property {number} [publishers]  each sends the message once
 * @property {number} [binders]  the channels that bind at once
 * @property {import('./broker.js').Options} [broker]
 */

/** @param {string} text @returns {import('./costly.js').Message} */
const gzipped = (text) => [gzipSync(text), { contentEncoding: 'gzip' }];
/** @param {number} count */
const tenants = (count) => () => many(count, (n) => where({ tenant: n + 1 }));
const allTenants = () => gzipped(`{"tenant":${zeros(7_500_000).slice(0, -1)},${many(200, (n) => n + 1)}]}`);
const words = many(500, (n) => `w${n}`);

/** @satisfies {Record<string, Abuse>} */
export const abuses = {
  '3,600 regexes on noise': {
    bindings: () =>
      many(60, (n) => where({ $or: many(60, (m) => ({ s: { $regex: `a[ab]{20}[c-z]${n}x${m}[cd]` } })) })),
    message: () => [{ s: noise(3000) + many(60, (n) => many(60, (m) => `${n}x${m}`)).join() }],
  },
  'endless JMESPath on every core': {
    bindings: () => many(12, (n) => ({ 'x-json-jmespath': `${'[@,@] | '.repeat(40)}@ == @ && \`${n}\`` })),
    message: () => ['1'],
    publishers: 8,
  },
  '100 channels bind Unicode regexes': {
    bindings: () => many(100, (n) => where({ s: { $regex: `\\w{50}${n}` } })),
    binders: 100,
  },
  '7.5 million tenants, 1 bound': { bindings: tenants(1), message: allTenants },
  '7.5 million tenants, 200 bound': { bindings: tenants(200), message: allTenants },
  'the same on every core': { bindings: tenants(200), message: allTenants, publishers: 8 },
  '30,000 ids, 3,000 bound': {
    bindings: () => many(3000, (n) => where({ to: `user-${n * 10}` })),
    message: () => [{ to: many(30_000, (n) => `user-${n}`) }],
  },
  '12 bodies that inflate to 128 MiB': {
    bindings: tenants(1),
    message: () => gzipped('{"tenant":1}'.padEnd(128 * 1024 * 1024)),
    publishers: 12,
    broker: { series: '3.13.7', flags: '+S 12:12 +SDcpu 12:12' },
  },
  '200 binds of one Unicode regex': {
    bindings: () => many(200, (n) => where({ n, s: { $regex: '\\w{50}' } })),
  },
  '500 words with boundaries on 40 KB': {
    bindings: () => [where({ s: { $regex: `\\b(${words.join('|')})\\b` } })],
    message: () => [{ s: `é ${'and so on '.repeat(4000)}w499` }],
  },
  'the greatest of 262,144 long strings': {
    bindings: () => [{ 'x-json-jmespath': `s${' | [@,@][]'.repeat(18)} | max(@)` }],
    message: () => [{ s: 'x'.repeat(1_000_000) }],
    publishers: 8,
  },
  '20 filters of 450 wide clauses': {
    bindings: () =>
      many(20, (n) => {
        /** @param {number} m */
        const clause = (m) => Object.fromEntries(many(6, (f) => [`${f}${m.toString(36)}`, { $in: [n, 99] }]));
        return where({ $or: many(450, clause) });
      }),
  },
  '8 bodies of 16 MB of zeros': { bindings: tenants(1), message: () => [zeros(8_000_000)], publishers: 8 },
};

/** An exchange and a queue, which takes each binding under a key of its own. */
export class Abuser {
  /** @type {Client[]} */
  publishers = [];

  /** @param {{ url: string }} broker @param {Abuse} abuse */
  static async start(broker, abuse) {
    const client = await Client.connect(broker);
    const abuser = new Abuser(abuse, client, await client.exchange(), await client.queue());
    for (let n = 0; n < (abuse.publishers ?? 1); n++) abuser.publishers.push(await Client.connect(broker));
    return abuser;
  }

  /** @param {Abuse} abuse @param {Client} client @param {string} exchange @param {string} queue */
  constructor(abuse, client, exchange, queue) {
    this.client = client;
    this.exchange = exchange;
    this.queue = queue;
    this.binders = abuse.binders ?? 1;
    this.bindings = abuse.bindings();
    const [body, options] = abuse.message?.() ?? [];
    this.body = body && typeof body === 'object' && !Buffer.isBuffer(body) ? JSON.stringify(body) : body;
    this.options = options;
  }

  async bind() {
    const waiting = [...this.bindings.entries()];
    const bindSome = async () => {
      const channel = await this.client.connection.createChannel();
      for (let next; (next = waiting.pop());) await channel.bindQueue(this.queue, this.exchange, `${next[0]}`, next[1]);
      await channel.close();
    };
    await Promise.all(many(this.binders, bindSome));
  }

  /** Resolves when each publisher has its answer, or has lost its channel. */
  async publish() {
    if (this.body === undefined) return;
    await Promise.allSettled(this.publishers.map((client) => client.publish(this.exchange, this.body, this.options)));
  }

  async delivered() {
    return (await this.client.channel.checkQueue(this.queue)).messageCount;
  }

  async close() {
    await this.client.channel.deleteExchange(this.exchange);
    await this.client.channel.deleteQueue(this.queue);
    await Promise.all([this.client, ...this.publishers].map((client) => client.close()));
  }
}
