// Deploys over 2,000 tenants, on three nodes under traffic.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Broker } from '../../harness/broker.js';
import { JSON_FILTER, run } from '../../harness/process.js';
import { Ledger } from '../soak/ledger.js';
import {
  BOUNDED,
  Client,
  PLUGIN,
  assertNoCrash,
  eventually,
  handle,
  inParallel,
  proxy,
  range,
  where,
} from '../support.js';

const filter = (n, events) => ({ tenant: `t${n}`, event: { $in: events } });
const isChanged = (n) => n % 10 === 0;
const isRemoved = (n) => n % 40 === 1;
/** Each tenant's events. Both forms of a changed filter take `paid`. */
const OLD = new Map(range(2000).map((n) => [n, ['paid', 'old']]));
const NEW = new Map(
  range(2050)
    .filter((n) => n >= 2000 || !isRemoved(n))
    .map((n) => [n, ['paid', isChanged(n) ? 'new' : 'old']]),
);

describe('a deploy', BOUNDED, () => {
  let [nodes, clients] = [[], []];
  const ledger = new Ledger();
  const path = (version) => nodes[0].file(version === OLD ? 'old.json' : 'new.json');
  const command = (version, url, ...options) => [
    JSON_FILTER,
    'apply',
    path(version),
    '--prune',
    '--url',
    url,
    ...options,
  ];
  const plan = async (version, node) => {
    const { code, stdout, stderr } = await run(command(version, nodes[node].managementUrl, '--dry-run', '--json'));
    assert.ok(code < 2, stderr);
    const [{ bind, unbind, changed }] = JSON.parse(stdout).exchanges;
    return { code, bind: bind.length, unbind: unbind.length, changed };
  };

  before(async () => {
    nodes = await Broker.cluster(3, {
      plugins: [PLUGIN, 'rabbitmq_management'],
      flags: '+sbwt none +sbwtdcpu none +sbwtdio none',
    });
    clients = await Promise.all(nodes.map((node) => Client.connect(node)));
    await clients[0].exchange({}, 'json', 'hooks');
    await inParallel(clients[0], 2000, async (channel, n) => {
      await channel.assertQueue(`t${n}`);
      // A third are tables, whose order and types no JSON can repeat.
      await channel.bindQueue(
        `t${n}`,
        'hooks',
        `t${n}`,
        n % 3 ? where(filter(n, OLD.get(n))) : { 'x-json-filters': filter(n, OLD.get(n)) },
      );
    });
    for (const version of [OLD, NEW]) {
      const bindings = [...version].map(([n, events]) => ({
        ...{ source: 'hooks', destination: `t${n}`, routing_key: `t${n}` },
        arguments: { 'x-json-filters': filter(n, events) },
      }));
      const queues = bindings.map(({ destination }) => ({ name: destination }));
      writeFileSync(path(version), JSON.stringify({ exchanges: [{ name: 'hooks', type: 'json' }], queues, bindings }));
    }
  });
  after(async () => {
    await Promise.all(clients.map((client) => client.close()));
    await Promise.all(nodes.map((node) => node.destroy()));
  });

  const watched = new Set();
  async function send(client, n, event, isWanted) {
    const queue = `t${n}`;
    if (isWanted && !watched.has(queue)) {
      watched.add(queue);
      const arrive = (message) => ledger.arrive(Number(message.properties.messageId), queue, false);
      await clients[0].channel.consume(queue, arrive, { noAck: true });
    }
    const id = ledger.expect(isWanted ? [queue] : []);
    assert.equal(
      await client.routes('hooks', { tenant: queue, event }, { messageId: `${id}` }),
      isWanted,
      `${queue} ${event}`,
    );
    ledger.confirm(id);
  }

  /** Deploys while each node gets messages for tenants that change or stay, and then looks at all that differ. */
  async function deploy(version, work) {
    let isDone = false;
    const publish = async (client, node) => {
      for (let n = node; !isDone; n++, await sleep(5)) await send(client, (n * 5) % 2000, 'paid', true);
    };
    await Promise.all([work().finally(() => (isDone = true)), ...clients.map(publish)]);
    for (const node of range(3))
      assert.deepEqual(await plan(version, node), { code: 0, bind: 0, unbind: 0, changed: 0 });
    for (const n of range(2050).filter((n) => isChanged(n) || isRemoved(n) || n >= 2000))
      for (const event of ['old', 'new'])
        await send(clients[n % 3], n, event, Boolean(version.get(n)?.includes(event)));
    await eventually(() => assert.deepEqual(ledger.lost, []));
    assert.deepEqual([ledger.duplicated, ledger.misrouted], [[], []]);
    nodes.forEach(assertNoCrash);
  }

  async function apply(version, node) {
    const { code, stderr } = await run(command(version, nodes[node].managementUrl));
    assert.equal(code, 0, stderr);
  }

  test('and its revert lose and double nothing, and leave no drift', async (t) => {
    assert.deepEqual(await plan(NEW, 0), { code: 1, bind: 250, unbind: 250, changed: 200 });
    await deploy(NEW, () => apply(NEW, 1));
    await deploy(OLD, () => apply(OLD, 2));
    t.diagnostic(`${ledger.confirmed} messages`);
  });

  test('that is killed while it binds, and again while it unbinds, is finished by the next', async (t) => {
    /** Kills it while the broker works on the third batch of this change. */
    const killDuring = async (node, change) => {
      let batches = 0;
      const url = await proxy(t, nodes[node], async (forward, call) => {
        if (call.dry_run || !call[change] || ++batches < 3) return forward();
        await Promise.race([forward(), sleep(50)]);
        child.kill('SIGKILL');
      });
      const [program, ...args] = command(NEW, url);
      const child = spawn(program, args, { stdio: 'ignore' });
      assert.deepEqual(await once(child, 'exit'), [null, 'SIGKILL']);
    };
    await deploy(NEW, async () => {
      await killDuring(0, 'bind');
      const halfway = await plan(NEW, 1);
      assert.ok(halfway.bind > 0 && halfway.unbind === 250, JSON.stringify(halfway));
      await killDuring(1, 'unbind');
      assert.ok((await plan(NEW, 2)).unbind > 0);
      await apply(NEW, 2);
    });
  });

  test('is traced on all nodes', async () => {
    const trace = nodes[0].ctl('trace_json_route', '-q', 'hooks', '--seconds', '12');
    for (const node of nodes)
      await eventually(async () => assert.equal(await node.eval(handle('hooks', 'isTraced')), 'true'), 60_000);
    await Promise.all(range(60).map((n) => clients[n % 3].publish('hooks', { tenant: `t${n * 5}`, Event: 'paid' })));
    assert.match(
      await trace,
      /^60 messages .* on 3 nodes\n60 missed on event: nothing there; the letter case differs; did you mean Event\?/,
    );
  });
});
