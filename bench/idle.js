// What exchanges cost while nothing happens.

import { setTimeout as sleep } from 'node:timers/promises';
import { inParallel, where } from '../harness/client.js';
import { cpu, figure, onBroker, table } from './measure.js';

const EXCHANGES = 5000;
/** Each is longer than the minute between two full comparisons with the store. */
const [SETTLE_MS, WATCH_MS] = [70_000, 70_000];

/** @param {string} type @param {string} series */
const measure = (type, series) =>
  onBroker(
    ['rabbitmq_prometheus'],
    async (broker, client) => {
      const queue = await client.queue();
      await inParallel(client, EXCHANGES, async (channel, n) => {
        await channel.assertExchange(`idle${n}`, type);
        await channel.bindQueue(queue, `idle${n}`, '', where({ n }));
      });
      await sleep(SETTLE_MS);
      const percent = (await cpu(broker, () => sleep(WATCH_MS))) / (10 * WATCH_MS);
      const metrics = await (await fetch(`http://127.0.0.1:${broker.ports.prometheus}/metrics`)).text();
      return { percent, kilobytes: metrics.length / 1000 };
    },
    { series },
  );

export async function idle() {
  const stores = Object.entries({ Khepri: '4.2.5', Mnesia: '4.1.3' }).map(async ([store, series]) => {
    const [direct, json] = await Promise.all([measure('direct', series), measure('json', series)]);
    return [`${store}, ${series}`, ...[direct.percent, json.percent, direct.kilobytes, json.kilobytes].map(figure)];
  });
  return table(['Store', '`direct`', '`json`', 'KB of `/metrics`, `direct`', 'KB, `json`'], await Promise.all(stores));
}
