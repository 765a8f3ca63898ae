// What a trace costs the publishers of its exchange.

import { setTimeout as sleep } from 'node:timers/promises';
import { figure, median, onBroker, range, ratio, table } from './measure.js';
import { Tenants, orders } from './tenants.js';

const SECONDS = 2;
const IN_FLIGHT = 200;

export const traces = () =>
  onBroker(['rabbitmq_management'], async (broker, client) => {
    const [tenants, body] = [await new Tenants(client).listen(), orders(1000)];
    const rows = [];
    for (const bindings of [100, 10_000]) {
      const { name } = await tenants.exchange('json', bindings);
      const bodies = range(IN_FLIGHT).map((n) => body(n % bindings));
      const rate = async () => {
        let sent = 0;
        for (const end = Date.now() + SECONDS * 1000; Date.now() < end; sent += IN_FLIGHT)
          await Promise.all(bodies.map((one) => client.publish(name, one)));
        return sent / SECONDS;
      };
      const [plain, traced, sampled] = range(3).map(() => /** @type {number[]} */ ([]));
      for (let round = 0; round < 5; round++) {
        plain.push(await rate());
        const trace = broker.api('POST', `json-exchange/%2F/${name}/trace`, { seconds: SECONDS });
        traced.push(await rate());
        sampled.push((await trace).body.sampled);
        await sleep(100);
      }
      rows.push([
        figure(bindings),
        figure(median(plain)),
        figure(median(traced)),
        ratio(traced, plain),
        figure(median(sampled)),
      ]);
    }
    return table(
      ['Bindings', 'Messages a second', 'While traced', 'Ratio', `Explained by a trace of ${SECONDS} s`],
      rows,
    );
  });
