// The json exchange beside the broker's own types.

import { mkdirSync, writeFileSync } from 'node:fs';
import { Client } from '../harness/client.js';
import { chart } from './chart.js';
import { cpu, elapsed, figure, median, onBroker, quantile, range, ratio, table } from './measure.js';
import { TYPES, Tenants, orders } from './tenants.js';

const BINDINGS = [1, 100, 1000, 10_000];
const BODIES = { '100 B': 100, '1 KB': 1000, '10 KB': 10_000, '100 KB': 100_000, '1 MB': 1_000_000 };
const ROUNDS = 9;
const TURN_MS = 200;
/** Each of its binds rewrites all the selectors of the exchange, so 10,000 take too long. */
const MOST_JMS_BINDINGS = 1000;

/**
 * @param {import('../harness/broker.js').Broker} broker
 * @param {Tenants} tenants
 * @param {Awaited<ReturnType<Tenants['exchange']>>[]} exchanges
 * @param {number} bytes
 */
async function race(broker, tenants, exchanges, bytes) {
  const [body, window] = [orders(bytes), bytes >= 100_000 ? 4 : 200];
  const contenders = [];
  for (const exchange of exchanges) {
    let count = 4;
    while ((await elapsed(() => tenants.send(exchange, body, count, window))) < TURN_MS * 0.7) count *= 2;
    contenders.push({
      exchange,
      count,
      cpu: /** @type {number[]} */ ([]),
      rate: /** @type {number[]} */ ([]),
      latency: /** @type {number[]} */ ([]),
    });
  }
  for (const round of range(ROUNDS)) {
    for (const { exchange, count, ...samples } of round % 2 ? contenders.toReversed() : contenders) {
      const send = async () =>
        samples.rate.push((1000 * count) / (await elapsed(() => tenants.send(exchange, body, count, window))));
      samples.cpu.push((await cpu(broker, send)) / count);
      for (let n = Math.min(100, count / 4); n > 0; n--)
        samples.latency.push(1000 * (await elapsed(() => tenants.send(exchange, body, 1, 1))));
    }
  }
  return Object.fromEntries(contenders.map((contender) => [contender.exchange.type, contender]));
}

export const exchanges = () =>
  onBroker(['rabbitmq_jms_topic_exchange'], async (broker, client) => {
    const tenants = await new Tenants(client).listen();
    const types = Object.keys(TYPES);
    /** @type {Record<string, (string | number)[][]>} */
    const rows = { cpu: [], flow: [], binds: [] };
    /** @type {Record<string, [number, number][]>} */
    const series = Object.fromEntries(types.map((type) => [type, []]));
    /** @type {Awaited<ReturnType<Tenants['exchange']>>[]} */
    const declared = [];
    for (const bindings of BINDINGS) {
      for (const { name } of declared.splice(0)) await client.channel.deleteExchange(name);
      /** @type {string[]} */
      const rates = [];
      for (const type of types.filter((type) => type !== 'x-jms-topic' || bindings <= MOST_JMS_BINDINGS)) {
        rates.push(
          figure(
            (1000 * bindings) / (await elapsed(async () => declared.push(await tenants.exchange(type, bindings)))),
          ),
        );
      }
      if (bindings >= 1000) rows.binds.push([figure(bindings), ...types.map((_, n) => rates[n] ?? 'not run')]);
      for (const [size, bytes] of Object.entries(BODIES)) {
        const result = await race(broker, tenants, declared, bytes);
        const cells = (/** @type {(one: typeof result.json) => string} */ show) => [
          figure(bindings),
          size,
          ...types.map((type) => (result[type] ? show(result[type]) : 'not run')),
        ];
        rows.cpu.push([...cells((one) => figure(median(one.cpu))), ratio(result.json.cpu, result.direct.cpu)]);
        rows.flow.push(
          cells(
            (one) =>
              `${figure(median(one.rate))}; ${figure(median(one.latency))}; ${figure(quantile(one.latency, 0.99))}`,
          ),
        );
        if (bytes === 1000)
          for (const [type, one] of Object.entries(result)) series[type].push([bindings, median(one.cpu)]);
      }
    }
    mkdirSync('build', { recursive: true });
    writeFileSync('build/cost-by-bindings.svg', chart(series));

    await broker.restart();
    const again = await Client.connect(broker);
    const json = declared.filter(({ type }) => type === 'json')[0];
    const first = await elapsed(
      async () => (await again.routes(json.name, orders(1000)(9999))) || Promise.reject(new Error('not routed')),
    );
    await again.close();
    const names = types.map((type) => `\`${type}\``);
    return [
      'Microseconds of broker CPU per message:',
      table(['Bindings', 'Body', ...names, '`json` over `direct`'], rows.cpu),
      'Messages a second; then the median and the 99th percentile of the latency with one message in flight, in microseconds:',
      table(['Bindings', 'Body', ...names], rows.flow),
      'Binds a second, on eight channels:',
      table(['Bindings', ...names], rows.binds),
      `After a restart, the first message to the exchange of 10,000 bindings was confirmed in ${figure(first)} ms.`,
    ].join('\n\n');
  });
