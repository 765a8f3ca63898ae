// Three nodes under traffic, changing bindings, deploys, traces, kills and plugin toggles. The argument is minutes.
// The first node is left alone, so that its memory can be watched from start to end.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync, zstdCompressSync } from 'node:zlib';
import { Broker } from '../../harness/broker.js';
import { pluginMemory, residentMegabytes } from '../../harness/memory.js';
import { JSON_FILTER, run } from '../../harness/process.js';
import { Client, PLUGIN, eventually, range, rule, where, withClient } from '../support.js';
import { Ledger } from './ledger.js';

const GROUPS = 4;
// Too large for the buffer that each thread keeps, and tiny when compressed. A size between would look like a leak.
const PADDING = JSON.stringify(Array(400_000).fill(123_456));
const minutes = Number(process.argv[2]);
setTimeout(() => assert.fail('the soak did not finish'), (minutes + 5) * 60_000).unref();

const nodes = await Broker.cluster(3, {
  plugins: [PLUGIN, 'rabbitmq_management'],
  config: 'raft.wal_max_size_bytes = 32000000',
  flags: '+sbwt none +sbwtdcpu none +sbwtdio none',
});
const ledger = new Ledger();
const counts = { changes: 0, lanes: 0, deploys: 0, traced: 0, kills: 0, toggles: 0 };
const end = Date.now() + minutes * 60_000;
/** A short run goes on until it has had each kind of disturbance. */
const running = () => Date.now() < end || counts.toggles === 0;
/** The nodes that are up and have the plugin. Clients bind only through those, as the manual says. */
const healthy = new Set(nodes);
/** A disturbance waits for these to finish. */
const binding = new Set();

const home = await Client.connect(nodes[0]);
await home.exchange({}, 'json', 'soak');
const form = (group, n) => where({ kind: 'event', 'detail.group': { $in: [group, `unused ${n}`] } });
const BINDINGS = {
  ...Object.fromEntries(range(GROUPS).map((group) => [`group${group}`, form(group, 0)])),
  urgent: { 'x-json-cel': 'priority > 7' },
  faults: { 'x-json-faults': true },
  lane: where({ lane: 'never' }),
  pattern: { 'x-json-eventbridge': JSON.stringify({ city: ['Köln'], detail: { group: [{ numeric: ['<', 2] }] } }) },
  guarded: { 'x-json-guard': '{"detail.group": 2}', 'x-json-jmespath': 'absent || kind' },
  first: rule(2, { 'detail.group': 0 }),
  otherwise: rule(1, { kind: 'event' }),
  // Three buckets here, and the fourth below, take every event between them.
  hashed: where({ kind: 'event', id: { $hash: { buckets: 4, in: [0, 1, 2] } } }),
  deployed: where({ lane: 'never' }),
};
await home.channel.prefetch(200);
for (const [queue, args] of Object.entries(BINDINGS)) {
  await home.channel.bindQueue(await home.queue({ 'x-queue-type': 'quorum' }, queue), 'soak', '', args);
  await home.channel.consume(queue, (message) => {
    ledger.arrive(Number(message.properties.messageId), queue, message.fields.redelivered);
    home.channel.ack(message);
  });
}

await home.channel.bindQueue('hashed', 'soak', '', where({ kind: 'event', id: { $hash: { buckets: 4, in: [3] } } }));
await home.channel.bindExchange(await home.exchange({}, 'json', 'next'), 'soak', '', where({ 'detail.group': 3 }));

/** The same text as producers send it. */
const ENCODINGS = [
  (text) => [text],
  (text) => [gzipSync(text)],
  (text) => [zstdCompressSync(text), { contentEncoding: 'zstd' }],
  (text) => [Buffer.from(text, 'latin1'), { contentType: 'application/json; charset=ISO-8859-1' }],
];

async function send(client, body, queues, options) {
  const id = ledger.expect(queues);
  await client.publish('soak', body, { messageId: `${id}`, persistent: true, ...options });
  ledger.confirm(id);
}

function sendNext(client, n) {
  const [group, priority] = [n % (GROUPS + 1), n % 11];
  const event = `{"kind":"event","id":${n},"city":"Köln","detail":{"group":${group},"value":NaN},"padding":${n % 1009 === 0 ? PADDING : 0}}`;
  const isCut = n % 13 === 0;
  const [body, labels] = ENCODINGS[n % ENCODINGS.length](isCut ? event.slice(0, -1) : event);
  const byGroup = [
    ['group0', 'pattern', 'first'],
    ['group1', 'pattern', 'otherwise'],
    ['group2', 'guarded', 'otherwise'],
    ['group3', 'deployed', 'otherwise'],
    ['otherwise'],
  ];
  const queues = [...(isCut ? ['faults'] : ['hashed', ...byGroup[group]]), ...(priority > 7 ? ['urgent'] : [])];
  return send(client, body, queues, { ...labels, headers: { priority } });
}

async function publishThrough(node) {
  for (let n = 0; running(); await sleep(200)) {
    const publish = async (client) => {
      while (running()) await Promise.all([sleep(40), ...range(5).map(() => sendNext(client, n++))]);
    };
    // Only the first node may never fail.
    await withClient(node, publish).catch((error) => assert.notEqual(node, nodes[0], error));
  }
}

function onHealthy(turn, job) {
  const done = job([...healthy][turn % healthy.size]).finally(() => binding.delete(done));
  binding.add(done);
  return done;
}

const through = (turn, job) => onHealthy(turn, (node) => withClient(node, job));

function deploy(n) {
  const bindings = [{ source: 'next', destination: 'deployed', arguments: rule(n % 3, form(3, n)['x-json-filters']) }];
  writeFileSync(
    nodes[0].file('bindings.json'),
    JSON.stringify({ exchanges: [{ name: 'next', type: 'json' }], bindings }),
  );
  return onHealthy(n, async (node) => {
    const { code, stderr } = await run([
      JSON_FILTER,
      'apply',
      nodes[0].file('bindings.json'),
      '--prune',
      '--url',
      node.managementUrl,
    ]);
    assert.equal(code, 0, stderr);
    counts.deploys++;
  });
}

async function keepDeploying() {
  for (let n = 1; await sleep(500).then(running); n++) await deploy(n);
}

/** These run into the disturbances, so a node may fail to answer. */
async function traceAndList() {
  const trace = await nodes[0].api('POST', 'json-exchange/%2F/soak/trace', { seconds: 2, when: '{"kind": "event"}' });
  assert.equal(trace.status, 200, JSON.stringify(trace));
  counts.traced += trace.body.sampled;
  assert.ok([200, 503].includes((await nodes[0].api('GET', 'json-exchange/%2F/soak/bindings?page=1')).status));
}

async function changeFilters() {
  for (let n = 0; running(); n++, await sleep(20)) {
    for (const group of range(GROUPS)) {
      await through(n, ({ channel }) => channel.bindQueue(`group${group}`, 'soak', '', form(group, n + 1)));
      await through(n + 1, ({ channel }) => channel.unbindQueue(`group${group}`, 'soak', '', form(group, n)));
      counts.changes++;
    }
  }
}

/** A binding that comes and goes: it must take one message, and not the next. */
async function openAndCloseLanes() {
  for (let lane = 0; running(); lane++, await sleep(20)) {
    const args = where({ lane: { $gte: lane, $lt: lane + 1 } });
    await through(lane, ({ channel }) => channel.bindQueue('lane', 'soak', '', args));
    await through(lane + 1, (client) => send(client, { lane }, ['lane']));
    await through(lane + 2, ({ channel }) => channel.unbindQueue('lane', 'soak', '', args));
    await through(lane, (client) => send(client, { lane }, []));
    counts.lanes++;
  }
}

async function disturb() {
  for (let n = 0; await sleep(6000).then(running); n++) {
    const victim = nodes[1 + ((n >> 1) % 2)];
    healthy.delete(victim);
    await Promise.all(binding);
    if (n % 2) {
      await victim.plugins('disable', PLUGIN);
      await victim.plugins('enable', PLUGIN);
      counts.toggles++;
    } else {
      await victim.stop('SIGKILL');
      await sleep(2000);
      await victim.boot();
      counts.kills++;
    }
    healthy.add(victim);
  }
}

async function watchMemory() {
  const samples = [];
  while (await sleep(Math.max(2000, minutes * 500)).then(running)) {
    // Here, so that no sample holds a trace's messages, and each shows what one has left behind.
    await traceAndList();
    const { native, heaps } = await pluginMemory(nodes[0]);
    samples.push({ plugin: (native + heaps) / 1e6, resident: residentMegabytes(nodes[0]) });
  }
  // The least of each third, as a huge body may be in flight at any one moment.
  const third = (part, figure) =>
    Math.min(
      ...samples.filter((_, n) => Math.floor((3 * n) / samples.length) === part).map((sample) => sample[figure]),
    );
  return Object.fromEntries(
    ['plugin', 'resident'].map((figure) => [figure, range(3).map((part) => Number(third(part, figure).toFixed(1)))]),
  );
}

await deploy(0);
const [megabytes] = await Promise.all([
  watchMemory(),
  ...nodes.map(publishThrough),
  changeFilters(),
  openAndCloseLanes(),
  keepDeploying(),
  disturb(),
]);
await eventually(() => assert.equal(ledger.lost.length, 0), 60_000).catch(() => {});
const { lost, misrouted, duplicated, confirmed } = ledger;
console.log({
  confirmed,
  ...counts,
  lost: lost.length,
  misrouted: misrouted.length,
  duplicated: duplicated.length,
  megabytes,
});

assert.deepEqual({ lost, misrouted, duplicated }, { lost: [], misrouted: [], duplicated: [] });
assert.ok(confirmed > 1000 && Object.values(counts).every((count) => count > 0));
assert.ok(megabytes.plugin[2] < megabytes.plugin[0] + 1, 'the plugin grew');
assert.ok(megabytes.resident[2] < megabytes.resident[1] * 1.5, 'the node grew');
for (const node of nodes) {
  await node.ctl('check_json_exchange');
  assert.doesNotMatch(node.log, /routing crashed|initial call: rabbit_json_/);
}
await home.close();
await Promise.all(nodes.map((node) => node.destroy()));
console.log('soak: 1 passed, 0 failed');
