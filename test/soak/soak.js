// Three nodes under traffic, changing bindings, kills and plugin toggles. The argument is minutes.
// The first node is left alone, so that its memory can be watched from start to end.

import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Broker } from '../../harness/broker.js';
import { pluginMemory, residentMegabytes } from '../../harness/memory.js';
import { Client, PLUGIN, eventually, range, where, withClient } from '../support.js';
import { Ledger } from './ledger.js';

const GROUPS = 4;
const PADDING = JSON.stringify(range(400_000));
const minutes = Number(process.argv[2]);
const end = Date.now() + minutes * 60_000;
const running = () => Date.now() < end;
setTimeout(() => assert.fail('the soak did not finish'), (minutes + 5) * 60_000).unref();

const nodes = await Broker.cluster(3, {
  config: 'raft.wal_max_size_bytes = 32000000',
  flags: '+sbwt none +sbwtdcpu none +sbwtdio none',
});
const ledger = new Ledger();
const counts = { changes: 0, lanes: 0, kills: 0, toggles: 0 };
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
};
await home.channel.prefetch(200);
for (const [queue, args] of Object.entries(BINDINGS)) {
  await home.channel.bindQueue(await home.queue({ 'x-queue-type': 'quorum' }, queue), 'soak', '', args);
  await home.channel.consume(queue, (message) => {
    ledger.arrive(Number(message.properties.messageId), queue, message.fields.redelivered);
    home.channel.ack(message);
  });
}

async function send(client, body, queues, headers) {
  const id = ledger.expect(queues);
  await client.publish('soak', body, { messageId: `${id}`, persistent: true, headers });
  ledger.confirm(id);
}

function sendNext(client, n) {
  const [group, priority] = [n % (GROUPS + 1), n % 11];
  const event = `{"kind":"event","detail":{"group":${group},"value":NaN},"padding":${n % 1009 === 0 ? PADDING : 0}}`;
  const byHeader = priority > 7 ? ['urgent'] : [];
  if (n % 13 === 0) return send(client, event.slice(0, -1), ['faults', ...byHeader], { priority });
  return send(client, event, [...(group < GROUPS ? [`group${group}`] : []), ...byHeader], { priority });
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

function through(turn, job) {
  const done = withClient([...healthy][turn % healthy.size], job).finally(() => binding.delete(done));
  binding.add(done);
  return done;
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
  while (await sleep(Math.max(5000, minutes * 1000)).then(running)) {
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

const [megabytes] = await Promise.all([
  watchMemory(),
  ...nodes.map(publishThrough),
  changeFilters(),
  openAndCloseLanes(),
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
assert.ok(confirmed > 1000 && counts.kills > 0 && counts.toggles > 0);
assert.ok(megabytes.plugin[2] < megabytes.plugin[0] + 1, 'the plugin grew');
assert.ok(megabytes.resident[2] < megabytes.resident[1] * 1.5, 'the node grew');
for (const node of nodes) {
  await node.ctl('check_json_exchange');
  assert.doesNotMatch(node.log, /routing crashed|initial call: rabbit_json_/);
}
await home.close();
await Promise.all(nodes.map((node) => node.destroy()));
console.log('soak: 1 passed, 0 failed');
