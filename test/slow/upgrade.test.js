// A rolling upgrade from the previous release, and the way back.

import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { Broker } from '../../harness/broker.js';
import { ROOT, run, scratchFolder, tool } from '../../harness/process.js';
import { BOUNDED, PLUGIN, eventually, signer, where, withClient } from '../support.js';

const atRelease = (file) => run(['git', 'show', `42a96c0:${file}`], { cwd: ROOT });
const cases = await atRelease('test/cases/examples.ndjson');
const skip = cases.code !== 0 && 'the previous release is not in this clone';
// What the changelog promises while the nodes differ.
const SPREAD_MS = 2000;

const { trusted, signed } = signer();
const ORDER = { kind: 'order', total: 120, lines: [{ sku: 'A' }], at: '2026-05-01T09:30:00Z' };
const KINDS = {
  text: where([{ kind: 'order' }, { 'lines.sku': { $regex: '^A' } }]),
  table: { 'x-json-filters': { total: { $in: [120, 1.5] }, kind: 'order' } },
  time: where({ at: { $asTime: { $gt: '2026-01-01T00:00:00Z' } } }),
  jmespath: { 'x-json-jmespath': 'total > `100`' },
  key: { 'x-json-jmespath-key': "starts_with(@, 'eu')" },
  cel: { 'x-json-cel': 'tries > 3' },
  custom: trusted,
  faults: { 'x-json-faults': true },
  labelled: { ...where([]), 'x-json-labels': '{"role": "admin"}' },
};
const MESSAGES = [
  [ORDER, { key: 'eu.x', ...signed(ORDER) }],
  [{ ...ORDER, total: 1 }, { headers: { ...signed({}).headers, tries: 4 } }],
  [ORDER, { headers: { ...signed({}).headers, 'x-json-audience': '{"labels.role": "admin"}' } }],
  [gzipSync(JSON.stringify(ORDER)), { contentEncoding: 'gzip', ...signed({}) }],
  ['{"kind"', signed({})],
];
/** Read by this release alone, as the changelog says. */
const UNLABELLED_GZIP = gzipSync(JSON.stringify(ORDER));

describe('from release 0.1.0', { ...BOUNDED, skip }, () => {
  let [nodes, previous, expected] = [[]];
  const on = (node, job) => withClient(nodes[node], job);
  // All that the release's own tests bound, as text or as tables.
  const stored = cases.stdout
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line))
    .filter(({ expect, args }) => expect !== 'refused' && !args['x-json-custom'] && !args['x-json-labels']);

  const arrivals = (node) =>
    on(node, async (client) => {
      for (const [body, options] of MESSAGES) await client.publish('events', body, options);
      const got = {};
      for (const queue of [...Object.keys(KINDS), 'chained']) got[queue] = await client.drain(queue);
      return got;
    });
  const swap = async (node, folder) => {
    await nodes[node].stop();
    nodes[node].install(folder);
    await nodes[node].boot();
  };
  const refusal = (node, args) =>
    on(node, (client) => client.refusal((channel) => channel.bindQueue('spare', 'events', '', args)));

  async function changeSpreads(through, n) {
    const clients = (job) => Promise.all(nodes.map((_, node) => on(node, job)));
    for (const [method, isBound] of Object.entries({ bindQueue: true, unbindQueue: false })) {
      await on(through, ({ channel }) => channel[method]('spare', 'changing', '', where({ n })));
      await clients((client) =>
        eventually(async () => assert.equal(await client.routes('changing', { n }), isBound), SPREAD_MS),
      );
    }
  }

  before(async () => {
    previous = `${tool('plugin-0.1.0')}/plugins`;
    nodes = await Broker.cluster(3, { archives: previous, plugins: [PLUGIN, 'rabbitmq_json_signed_filter'] });
    await on(0, async (client) => {
      await client.exchange({ 'x-json-audiences': true }, 'json', 'events');
      for (const name of ['next', 'changing', 'stored']) await client.exchange({}, 'json', name);
      await client.queue({ 'x-queue-type': 'quorum', 'x-max-length': 1 }, 'spare');
      for (const [queue, args] of Object.entries(KINDS))
        await client.channel.bindQueue(await client.queue({}, queue), 'events', '', args);
      await client.channel.bindExchange('next', 'events', '', where({ kind: 'order' }));
      await client.channel.bindQueue(await client.queue({}, 'chained'), 'next', '', where({ total: 1 }));
      for (const [n, { args }] of stored.entries()) await client.channel.bindQueue('spare', 'stored', `${n}`, args);
    });
    expected = await arrivals(0);
    assert.ok(stored.length > 100 && Object.values(expected).every((bodies) => bodies.length));
  });
  after(() => Promise.all(nodes.map((node) => node.destroy())));

  test('node by node, the same messages arrive, and changes reach all nodes in time', async () => {
    const readsGzip = (node) =>
      on(node, async (client) => {
        await client.publish('events', UNLABELLED_GZIP, signed({}));
        const got = await Array.fromAsync([...Object.keys(KINDS), 'chained'], (queue) => client.drain(queue));
        return got[0].length === 1;
      });
    for (const upgraded of [2, 1, 0]) {
      assert.equal(await readsGzip(upgraded), false);
      await swap(upgraded);
      assert.equal(await readsGzip(upgraded), true);
      for (const node of [0, 1, 2]) assert.deepEqual(await arrivals(node), expected);
      for (const through of [0, 2]) await changeSpreads(through, upgraded * 10 + through);
      if (upgraded === 0) break;
      assert.match(
        await refusal(2, { 'x-json-guard': '{"a": 1}' }),
        /^node node[01]@localhost has release 0\.1\.0 of the plugin, which refuses it: x-json-guard/,
      );
    }
    await nodes[0].ctl('check_json_exchange');
    assert.equal(
      JSON.parse(await nodes[0].ctl('list_json_bindings', 'stored', '--formatter', 'json')).length,
      stored.length,
    );
  });

  test('a node that is rolled back skips a newer filter, and says so', async () => {
    const newer = { 'x-json-guard': '{"kind": "order"}' };
    await on(0, ({ channel }) => channel.bindQueue('spare', 'changing', '', newer));
    await on(0, async (client) =>
      client.channel.bindQueue(await client.queue({}, 'kept'), 'changing', '', { 'x-json-faults': true }),
    );
    await swap(2, previous);
    await on(2, (client) => client.publish('changing', ORDER));
    assert.deepEqual(await on(0, (client) => client.drain('kept')), [JSON.stringify(ORDER)]);
    await eventually(() => assert.match(nodes[2].log, /skipping a stored binding of queue 'spare'.*x-json-guard/));
    assert.match(
      (await nodes[2].attempt('rabbitmqctl', 'check_json_exchange', 'changing')).stderr,
      /node2@localhost.*x-json-guard/,
    );
    assert.match(
      await refusal(0, where({ id: { $hash: { buckets: 2, in: [0] } } })),
      /node2@localhost has release 0\.1\.0/,
    );
    await on(0, ({ channel }) => channel.bindQueue('spare', 'changing', '', newer));
  });

  test("the manual's probe fails only on a node that has lost its archive", async () => {
    const probe = /rabbitmqctl eval '(.*)'/.exec(readFileSync(`${ROOT}/docs/installing.md`, 'utf8'))[1];
    const passes = async (node) => (await nodes[node].attempt('rabbitmqctl', 'eval', probe)).code === 0;
    assert.deepEqual([await passes(0), await passes(2)], [true, true]);
    await nodes[2].plugins('disable', 'rabbitmq_json_signed_filter');
    await swap(2, scratchFolder().path);
    assert.equal((await nodes[2].attempt('rabbitmq-diagnostics', 'check_running')).code, 0);
    await assert.rejects(on(2, (client) => client.publish('events', ORDER)));
    assert.deepEqual([await passes(0), await passes(2)], [true, false]);
  });
});
