// json-filter on a file of bindings: testing, comparing and deploying it.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { JSON_FILTER, run, scratchFolder } from '../harness/process.js';
import { elapsed, figure, median, onBroker, range, table } from './measure.js';
import { orders } from './tenants.js';

const CASES = 1000;

/** @param {number} n */
const tenant = (n) => `t${String(n).padStart(5, '0')}`;

/** In the second version, each tenth tenant has changed. @param {string} exchange @param {number} tenants @param {number} version */
const definitions = (exchange, tenants, version) => ({
  exchanges: [{ name: exchange, type: 'json' }],
  bindings: range(tenants).map((n) => ({
    ...{ source: exchange, destination: 'q', routing_key: tenant(n) },
    arguments: {
      'x-json-filters': { tenant: tenant(n), 'order.status': { $in: ['paid', n % 10 ? 'sent' : `v${version}`] } },
    },
  })),
});

/** One element to a line. @param {Record<string, unknown[]>} sections */
const asYaml = (sections) =>
  Object.entries(sections)
    .map(([name, all]) => `${name}:\n${all.map((one) => `  - ${JSON.stringify(one)}\n`).join('')}`)
    .join('');

export const deploys = () =>
  onBroker(['rabbitmq_management'], async (broker, client) => {
    const [folder, body] = [scratchFolder(), orders(1000)];
    const rows = [];
    await client.queue({}, 'q');
    /** @param {number} code @param {string[]} args */
    const time = (code, ...args) =>
      elapsed(async () => {
        const outcome = await run([JSON_FILTER, ...args], { cwd: folder.path, timeout: 600_000 });
        assert.equal(outcome.code, code, outcome.stderr);
      });
    /** @param {Parameters<typeof time>} command */
    const typical = async (...command) => median(await Array.fromAsync(range(5), () => time(...command)));
    for (const tenants of [200, 2000, 10_000]) {
      const exchange = `x${tenants}`;
      const [old, changed] = [1, 2].map((version) => definitions(exchange, tenants, version));
      // Offline, each tenant has a queue.
      const offline = { ...old, bindings: old.bindings.map((one) => ({ ...one, destination: one.routing_key })) };
      const cases = (/** @type {number} */ shift) =>
        range(CASES).map((n) => ({
          name: `${n}`,
          exchange,
          body: JSON.parse(`${body(n % tenants)}`),
          queues: [tenant((n + shift) % tenants)],
        }));
      const files = { old, changed, offline, passing: cases(0), failing: cases(1) };
      for (const [name, value] of Object.entries(files))
        writeFileSync(`${folder.path}/${name}.json`, JSON.stringify(value));
      writeFileSync(`${folder.path}/offline.yaml`, asYaml(offline));
      writeFileSync(`${folder.path}/passing.yaml`, files.passing.map((one) => `- ${JSON.stringify(one)}\n`).join(''));
      const url = ['--url', broker.managementUrl, '--prune'];
      const times = [
        await typical(0, 'test', 'offline.json', 'passing.json'),
        await typical(0, 'test', 'offline.yaml', 'passing.yaml'),
        await typical(1, 'test', 'offline.json', 'failing.json'),
        await typical(0, 'diff', 'offline.json', 'offline.yaml', '-x', exchange, '--cases', 'passing.json'),
        await time(0, 'apply', 'old.json', ...url),
        await time(0, 'apply', 'changed.json', ...url),
        await typical(0, 'apply', 'changed.json', '--dry-run', ...url),
      ];
      rows.push([figure(tenants), ...times.map((one) => `${figure(one)} ms`)]);
    }
    folder.remove();
    return table(
      [
        'Bindings',
        '`test`',
        '`test`, YAML',
        '`test`, all failing',
        '`diff`',
        '`apply` all',
        '`apply` a tenth',
        '`--dry-run`',
      ],
      rows,
    );
  });
