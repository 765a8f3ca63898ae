import assert from 'node:assert/strict';
import { after, afterEach, before, beforeEach, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { Broker } from '../../harness/broker.js';
import {
  BOUNDED,
  Client,
  HANDLE,
  PLUGIN,
  atLeast,
  binding,
  eventually,
  inParallel,
  owner,
  range,
  signer,
  resource,
  where,
  withClient,
  withoutNotices,
} from '../support.js';

// The manual's promise: after this long without a notice, a node routes as its store says.
const WATCHDOG = 2000;

describe('three nodes', BOUNDED, () => {
  let nodes = [];
  let a, b, c, exchange, queue;
  before(async () => {
    nodes = await Broker.cluster(3, {
      plugins: [PLUGIN, 'rabbitmq_json_signed_filter'],
      config: 'cluster_partition_handling = autoheal',
    });
  });
  after(() => Promise.all(nodes.map((node) => node.destroy())));
  beforeEach(async () => {
    [a, b, c] = await Promise.all(nodes.map((node) => Client.connect(node)));
    [exchange, queue] = [await a.exchange(), await a.queue()];
    for (const client of [b, c])
      await eventually(async () =>
        assert.equal(
          await client.refusal(async (channel) =>
            channel.checkExchange(exchange).then(() => channel.checkQueue(queue)),
          ),
          undefined,
        ),
      );
  });
  afterEach(() => Promise.all([a, b, c].map((client) => client.close())));

  const bind = (client, filter, key = '') => client.channel.bindQueue(queue, exchange, key, where(filter));
  const unbind = (client, filter, key = '') => client.channel.unbindQueue(queue, exchange, key, where(filter));
  const routed = async (client, numbers) => {
    const found = [];
    for (const n of numbers) if (await client.routes(exchange, { n })) found.push(n);
    return found;
  };
  const stored = async (node) =>
    JSON.parse(
      await node.eval(
        `lists:sort([binary_to_integer(Key) || {binding, _, Key, _, _} <- rabbit_binding:list_for_source(${resource('exchange', exchange)})]) ++ [-1]`,
      ),
    ).slice(0, -1);

  test('1,000 rounds of bind on A, publish on B, unbind on A, publish on B', async () => {
    const outcomes = { missed: 0, stale: 0 };
    for (const n of range(1000)) {
      await bind(a, { n });
      outcomes.missed += !(await b.routes(exchange, { n }));
      await unbind(a, { n });
      outcomes.stale += await b.routes(exchange, { n });
    }
    assert.deepEqual(outcomes, { missed: 0, stale: 0 });
  });

  test('while a filter changes, a message that both forms match arrives exactly once', async () => {
    const form = (n) => ({ kind: { $in: ['both', n] } });
    const clients = [a, b, c];
    const [sent, received] = [[], []];
    await bind(a, form(0));
    await a.channel.consume(queue, (message) => received.push(JSON.parse(message.content).id), { noAck: true });
    let changing = true;
    const publishing = nodes.map((node) =>
      withClient(node, async (client) => {
        while (changing) await client.publish(exchange, { kind: 'both', id: sent.push(sent.length) - 1 });
      }),
    );
    for (const n of range(200)) {
      await bind(clients[n % 3], form(n + 1));
      await unbind(clients[(n + 1) % 3], form(n));
    }
    changing = false;
    await Promise.all(publishing);
    await eventually(() => assert.ok(received.length >= sent.length && sent.length > 200));
    assert.deepEqual(
      received.sort((x, y) => x - y),
      sent,
    );
  });

  test('after races on the same bindings, every node routes as the store says', async () => {
    const race = (node, seed) =>
      withClient(node, async (client) => {
        for (let step = 0, state = seed; step < 150; step++) {
          state = (state * 48_271) % 2_147_483_647;
          const n = state % 4;
          await ((state >> 8) % 2 ? bind : unbind)(client, { n }, `${n}`);
        }
      });
    for (const round of [0, 1]) {
      await Promise.all([...nodes, ...nodes].map((node, n) => race(node, 1 + n + 6 * round)));
      const expected = await stored(nodes[0]);
      for (const client of [a, b, c]) assert.deepEqual(await routed(client, range(4)), expected);
    }
  });

  test('counts are summed, and custom filters run, on every node', async () => {
    const { trusted, signed } = signer();
    await a.channel.bindQueue(queue, exchange, '', trusted);
    for (const client of [a, b, c]) assert.ok(await client.routes(exchange, {}, signed({})));
    assert.equal(JSON.parse(await nodes[1].ctl('list_json_bindings', exchange, '--formatter', 'json'))[0].matches, 3);
  });

  test('an exchange that is declared again on another node starts empty everywhere', async () => {
    await bind(a, { n: 1 });
    await a.channel.deleteExchange(exchange);
    // For a moment after a delete, another node answers a declare of any type with ok, and ignores it.
    const declare = (channel) => channel.assertExchange(exchange, 'json').then(() => channel.checkExchange(exchange));
    await eventually(async () => assert.equal(await b.refusal(declare), undefined));
    await bind(b, { n: 2 });
    for (const client of [a, b, c]) assert.deepEqual(await routed(client, [1, 2]), [2]);
  });

  test('a lost notice is repaired in time', async () => {
    await bind(a, { n: 1 });
    const change = `ok = rabbit_binding:add(${binding(exchange, queue, '{"n":2}')}, <<>>), ok = rabbit_binding:remove(${binding(exchange, queue, '{"n":1}')}, <<>>)`;
    await nodes[0].eval(withoutNotices(change));
    await sleep(WATCHDOG);
    for (const client of [a, b, c]) assert.deepEqual(await routed(client, [1, 2]), [2]);
  });

  test('a bind waits for a node that is busy for long', async () => {
    await bind(a, { n: 1 }, '1');
    await nodes[1].eval(`Owner = ${owner(exchange)}, sys:suspend(Owner),
      spawn(fun() -> timer:sleep(5000), sys:resume(Owner) end), ok`);
    await bind(a, { n: 2 }, '2');
    assert.deepEqual(await routed(b, [2]), [2]);
  });

  test('40 binds at once of regexes that are slow to compile lose no message', async () => {
    const regex = (n) => `^\\w{1,20}@\\w{1,20}\\.com${n}$`;
    const round = (n) =>
      withClient(nodes[1], async (publisher) => {
        await withClient(nodes[0], (binder) => bind(binder, { to: { $regex: regex(n) } }, `${n}`));
        return publisher.routes(exchange, { to: `a@b.com${n}` });
      });
    assert.deepEqual(await Promise.all(range(40).map(round)), Array(40).fill(true));
    assert.doesNotMatch(await nodes[0].logged(), /no sign of life/);
  });

  // On Mnesia the broker itself waits for a frozen node.
  test('a frozen node is given up on once, and waited for again after', { skip: !atLeast('4.2') }, async () => {
    const others = await Promise.all(range(8).map(() => a.exchange()));
    const doomed = await a.queue();
    for (const other of others) await a.channel.bindQueue(doomed, other, '', where([]));
    const lines = (pattern) => nodes[0].log.match(pattern)?.length ?? 0;
    const frozen = nodes[2].pid;
    process.kill(frozen, 'SIGSTOP');
    try {
      await a.channel.deleteQueue(doomed);
      await a.exchange();
    } finally {
      process.kill(frozen, 'SIGCONT');
    }
    await eventually(() => assert.equal(lines(/node2@localhost has caught up/g), 1));
    assert.equal(lines(/node2@localhost has shown no sign of life/g), 1);
    assert.equal(await nodes[0].eval('rabbit_json_metrics:of_node(unawaited_changes)'), '9');
    await bind(a, { n: 1 });
    assert.deepEqual(await routed(c, [1]), [1]);
  });

  test('a node that was frozen is right in time after its store', async () => {
    await bind(a, { n: 1 }, '1');
    process.kill(nodes[2].pid, 'SIGSTOP');
    // Mnesia commits on all nodes, so there the broker itself waits for the thaw.
    const changed = bind(a, { n: 2 }, '2').then(() => unbind(a, { n: 1 }, '1'));
    await Promise.race([changed, sleep(6000)]);
    process.kill(nodes[2].pid, 'SIGCONT');
    await changed;
    await eventually(async () => assert.deepEqual(await stored(nodes[2]), [2]));
    await sleep(WATCHDOG);
    for (const client of [a, b, c]) assert.deepEqual(await routed(client, [1, 2]), [2]);
  });

  test('a node that was killed is right with its first publish', async () => {
    await bind(a, { n: 1 });
    assert.deepEqual(await routed(c, [1, 2]), [1]);
    await nodes[2].stop('SIGKILL');
    await bind(a, { n: 2 });
    await unbind(b, { n: 1 });
    await nodes[2].boot();
    assert.deepEqual(await withClient(nodes[2], (client) => routed(client, [2, 1])), [2]);
  });

  test('a node that was partitioned is right in time after its store', async () => {
    await bind(a, { n: 1 }, '1');
    const others = `['${nodes[0].name}', '${nodes[1].name}']`;
    await nodes[2].eval(
      `[erlang:set_cookie(Node, apart) || Node <- ${others}], [erlang:disconnect_node(Node) || Node <- ${others}]`,
    );
    await bind(a, { n: 2 }, '2');
    await unbind(b, { n: 1 }, '1');
    await sleep(WATCHDOG);
    assert.deepEqual([await routed(b, [1, 2]), await stored(nodes[2])], [[2], [1]]);

    await nodes[2].eval(
      `[erlang:set_cookie(Node, erlang:get_cookie()) || Node <- ${others}], [net_adm:ping(Node) || Node <- ${others}]`,
    );
    await eventually(async () => assert.deepEqual(await stored(nodes[2]), [2]), 90_000);
    await nodes[2].ctl('await_startup');
    await sleep(WATCHDOG);
    assert.deepEqual(await withClient(nodes[2], (client) => routed(client, [1, 2])), [2]);
  });

  test('a quorum queue keeps its leader while its dead letter waits for an index of 10,000', async () => {
    await inParallel(a, 10_000, (channel, n) => channel.bindQueue(queue, exchange, `${n}`, where({ n })));
    const source = await a.queue({ 'x-queue-type': 'quorum', 'x-dead-letter-exchange': exchange });
    await a.publish('', { n: 9999 }, { key: source });
    const message = await a.channel.get(source);
    const leadership = () =>
      nodes[0].eval(`{ok, Q} = rabbit_amqqueue:lookup(${resource('queue', source)}),
      {ok, Overview, Leader} = ra:member_overview(amqqueue:get_pid(Q)), {Leader, maps:get(current_term, Overview)}`);
    const before = await leadership();
    // As at start: no index, and a build that takes its time.
    await nodes[0].eval(`spawn(fun() -> Name = ${resource('exchange', exchange)},
      sys:suspend(rabbit_json_sup), exit(element(${HANDLE.owner}, hd(rabbit_json_handles:lookup(Name))), kill),
      rabbit_json_mirror:discard(Name), timer:sleep(3000), sys:resume(rabbit_json_sup) end), timer:sleep(100)`);
    a.channel.reject(message, false);
    await eventually(async () => assert.deepEqual(await a.drain(queue), ['{"n":9999}']));
    assert.equal(await leadership(), before);
    await a.channel.deleteQueue(source);
  });

  test('the health check finds a node without the plugin, which catches up when it is enabled', async () => {
    await nodes[0].ctl('check_json_exchange');
    await nodes[2].plugins('set');
    await bind(a, { n: 1 });
    assert.match(
      (await nodes[0].attempt('rabbitmqctl', 'check_json_exchange')).stderr,
      /node2@localhost: the json exchange plugin is not running/,
    );
    await nodes[2].plugins('enable', PLUGIN);
    assert.deepEqual(await withClient(nodes[2], (client) => routed(client, [1, 2])), [1]);
    for (const node of nodes) assert.doesNotMatch(node.log, /routing crashed|initial call: rabbit_json_/);
  });
});

test('a node that has left the cluster, and is still connected, is not waited for', BOUNDED, async (t) => {
  const [stays, leaves] = await Broker.cluster(2);
  t.after(() => Promise.all([stays.destroy(), leaves.destroy()]));
  await withClient(stays, async (client) => {
    const exchange = await client.exchange();
    // So that its log is longer than that of a node that was reset.
    for (const n of range(100)) await client.subscribe(exchange, where({ n }));
    await leaves.ctl('stop_app');
    await stays.ctl('forget_cluster_node', leaves.name);
    await leaves.ctl('force_reset').catch(() => leaves.ctl('reset'));
    await leaves.ctl('start_app');
    assert.equal(await stays.eval(`net_adm:ping('${leaves.name}')`), 'pong');
    await client.subscribe(exchange, where([]));
  });
  assert.equal(await stays.eval('rabbit_json_metrics:of_node(unawaited_changes)'), '0');
});
