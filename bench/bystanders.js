// What another vhost sees while one tenant abuses its own exchange.

import { setTimeout as sleep } from 'node:timers/promises';
import { Client, where } from '../harness/client.js';
import { Abuser, abuses } from '../harness/hostile.js';
import { residentMegabytes } from '../harness/memory.js';
import { cpu, elapsed, figure, onBroker, range, table } from './measure.js';
import { orders } from './tenants.js';

const VHOST = 'bystander';
/** An abuse that would last longer is cut short by deleting its exchange. */
const LONGEST_MS = 10_000;

/** Each prepares something, and returns the step to time. @type {Record<string, (client: Client) => Promise<() => Promise<unknown>>>} */
const BYSTANDERS = {
  async 'Classic queue'(client) {
    const [exchange, queue] = [await client.exchange({}, 'direct'), await client.queue()];
    await client.channel.bindQueue(queue, exchange, '');
    let [unacked, arrived] = [0, () => {}];
    await client.channel.consume(queue, (message) => {
      if (unacked < 5000) unacked++;
      else if (message) client.channel.ack(message);
      arrived();
    });
    await Promise.all(range(5000).map(() => client.publish(exchange, '{}')));
    while (unacked < 5000) await sleep(10);
    return () => Promise.all([new Promise((resolve) => (arrived = () => resolve(0))), client.publish(exchange, '{}')]);
  },
  async 'Quorum queue'(client) {
    const key = await client.queue({ 'x-queue-type': 'quorum' });
    return () => client.publish('', '{}', { key });
  },
  async Declare(client) {
    return async () => client.channel.deleteQueue(await client.queue());
  },
  async '100 KB `json`'(client) {
    const [exchange, body] = [await client.exchange(), orders(100_000)(1)];
    await client.subscribe(exchange, where({ tenant: { $exists: true } }), { 'x-message-ttl': 0 });
    return () => client.publish(exchange, body);
  },
};

/** The longest that each step takes while `job` runs. @param {(() => Promise<unknown>)[]} steps @param {() => Promise<unknown>} job */
async function worstDuring(steps, job) {
  let over = false;
  const watching = steps.map(async (step) => {
    let worst = 0;
    for (; !over; await sleep(10)) worst = Math.max(worst, await elapsed(step));
    return worst;
  });
  await job();
  over = true;
  return Promise.all(watching);
}

/** @param {import('../harness/hostile.js').Abuse} abuse */
const measure = (abuse) =>
  onBroker(
    [],
    async (broker) => {
      await broker.ctl('add_vhost', VHOST);
      await broker.ctl('set_permissions', '-p', VHOST, 'guest', '.*', '.*', '.*');
      const clients = [];
      const steps = [];
      for (const prepare of Object.values(BYSTANDERS)) {
        clients.push(await Client.connect(broker, VHOST));
        steps.push(await prepare(clients[clients.length - 1]));
      }
      const abuser = await Abuser.start(broker, abuse);
      const quiet = await worstDuring(steps, () => sleep(2000));
      const before = residentMegabytes(broker, 'VmHWM');
      let routing = 0;
      const disturbed = await worstDuring(steps, async () => {
        await abuser.bind();
        routing = await Promise.race([elapsed(() => abuser.publish()), sleep(LONGEST_MS, Infinity, { ref: false })]);
      });
      const peak = residentMegabytes(broker, 'VmHWM');
      await Promise.all(clients.map((client) => client.close()));
      const isAlone = abuse.message && !abuse.publishers;
      const spent = isAlone && `${figure((await cpu(broker, () => abuser.publish())) / 1000)} ms`;
      await abuser.close();
      return [
        ...disturbed.map((worst, n) => `${figure(worst)} (${figure(quiet[n])})`),
        `${figure(peak)} (+${Math.round(peak - before)})`,
        spent || (!abuse.message ? '' : routing < LONGEST_MS ? `all in ${figure(routing / 1000)} s` : 'cut short'),
      ];
    },
    abuse.broker,
  );

export async function bystanders() {
  const rows = [];
  for (const [name, abuse] of Object.entries(abuses)) rows.push([name, ...(await measure(abuse))]);
  return table(['One tenant', ...Object.keys(BYSTANDERS), 'Peak MB', 'Its own message'], rows);
}
