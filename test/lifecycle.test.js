import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import {
  BOUNDED,
  Client,
  HANDLE,
  PLUGIN,
  binding,
  counter,
  eventually,
  handle,
  owner,
  range,
  resource,
  storedUnchecked,
  useBroker,
  where,
  withClient,
  withoutNotices,
} from './support.js';

describe('the life of exchanges, bindings and the plugin', BOUNDED, () => {
  const on = useBroker();
  const indexes = (name) => on.broker.eval(`length(rabbit_json_handles:lookup(${resource('exchange', name)}))`);

  /** An exchange with one durable binding, and a check that it routes on a new connection. */
  async function bound() {
    const exchange = await on.client.exchange();
    const queue = await on.client.subscribe(exchange, where({ a: 1 }));
    const check = (client) =>
      Promise.all([client.publish(exchange, { a: 1 }), client.publish(exchange, { a: 2 })]).then(() =>
        client.drain(queue),
      );
    return { exchange, queue, routes: async () => assert.deepEqual(await withClient(on.broker, check), ['{"a":1}']) };
  }

  for (const type of ['classic', 'quorum', 'stream']) {
    test(`deleting a ${type} queue takes its bindings along`, async () => {
      const { client } = on;
      const exchange = await client.exchange();
      const queue = await client.subscribe(exchange, where([]), { 'x-queue-type': type });
      await client.channel.deleteQueue(queue);
      await client.queue({}, queue);
      assert.equal(await client.routes(exchange, {}), false);
    });
  }

  test('so does deleting a queue with hundreds of bindings, or an exchange that is a destination', async () => {
    const { client } = on;
    const [exchange, next, queue] = [
      await client.exchange(),
      await client.exchange({}, 'fanout'),
      await client.queue(),
    ];
    for (let n = 0; n < 250; n++) await client.channel.bindQueue(queue, exchange, `${n}`, where({ n }));
    await client.channel.bindExchange(next, exchange, '', where([]));
    await client.channel.deleteQueue(queue);
    await client.channel.deleteExchange(next);
    await client.queue({}, queue);
    await client.subscribe(await client.exchange({}, 'fanout', next), {});
    assert.equal(await client.routes(exchange, { n: 7 }), false);
  });

  test('exclusive and auto-delete queues go, and the alternate exchange takes over', async () => {
    const { client } = on;
    const alternate = await client.exchange({}, 'fanout');
    const leftovers = await client.subscribe(alternate, {});
    const exchange = await client.exchange({ 'alternate-exchange': alternate });
    await withClient(on.broker, async ({ channel }) => {
      for (const options of [{ exclusive: true }, { autoDelete: true }]) {
        const { queue } = await channel.assertQueue('', options);
        await channel.bindQueue(queue, exchange, '', where([]));
        await channel.consume(queue, () => {});
      }
    });
    await eventually(async () => {
      await client.publish(exchange, {});
      assert.notDeepEqual(await client.drain(leftovers), []);
    });
  });

  test('an auto-delete exchange goes with its last binding', async () => {
    const { channel } = on.client;
    await channel.assertExchange('fleeting', 'json', { autoDelete: true });
    await channel.unbindQueue(await on.client.subscribe('fleeting', where([])), 'fleeting', '', where([]));
    assert.equal(await indexes('fleeting'), '0');
  });

  test('an exchange that is declared again starts empty, with its new arguments', async () => {
    const { client } = on;
    const { exchange, queue } = await bound();
    await client.channel.deleteExchange(exchange);
    assert.equal(await indexes(exchange), '0');
    await client.exchange({ 'x-json-audiences': true }, 'json', exchange);
    assert.equal(await client.routes(exchange, { a: 1 }), false);
    await client.channel.bindQueue(queue, exchange, '', where({ a: 1 }));
    assert.equal(await client.routes(exchange, { a: 1 }), true);
    assert.equal(await client.routes(exchange, { a: 1 }, { headers: { 'x-json-audience': 'x' } }), false);
  });

  test('vhosts are apart, and deleting one frees its indexes', async () => {
    const { broker } = on;
    const { exchange, routes } = await bound();
    const count = () => broker.eval('length(rabbit_json_handles:all())');
    const before = await count();
    await broker.ctl('add_vhost', 'other');
    await broker.ctl('set_permissions', '-p', 'other', 'guest', '.*', '.*', '.*');
    const useOther = async (client) => {
      await client.subscribe(await client.exchange({}, 'json', exchange), where({ a: 2 }));
      return [await client.routes(exchange, { a: 1 }), await client.routes(exchange, { a: 2 })];
    };
    assert.deepEqual(await withClient(broker, useOther, 'other'), [false, true]);
    await broker.ctl('delete_vhost', 'other');
    assert.equal(await count(), before);
    await routes();
  });

  test('a lost notice is repaired, and an unbind never overtakes it', async () => {
    const { broker, client } = on;
    const { exchange, queue } = await bound();
    const add = (filter) => withoutNotices(`ok = rabbit_binding:add(${binding(exchange, queue, filter)}, <<"test">>)`);
    await broker.eval(add('{"a":2}'));
    await eventually(async () => assert.ok(await client.routes(exchange, { a: 2 })));
    assert.equal(await counter(broker, exchange, 'resyncs'), 1);

    const census = `element(1, rabbit_json_nif:census(${handle(exchange, 'router')}))`;
    const remove = `erase({xtype_to_module, json}), ok = rabbit_binding:remove(${binding(exchange, queue, '{"a":1}')}, <<"test">>)`;
    assert.equal(await broker.eval(`${add('{"a":{"$lte":1}}')}, ${remove}, ${census}`), '2');
  });

  for (const [name, pid] of Object.entries({
    "an exchange's owner": owner,
    'the watchdog': () => 'hd(rabbit_misc:find_child(rabbit_json_sup, serials))',
    'the supervisor': () => 'whereis(rabbit_json_sup)',
  })) {
    test(`routing stays right while ${name} is killed`, async () => {
      const { broker, client } = on;
      const { exchange, queue } = await bound();
      let killing = true;
      const killed = broker
        .eval(`[begin exit(${pid(exchange)}, kill), timer:sleep(100) end || _ <- [1, 2, 3]]`)
        .finally(() => (killing = false));
      for (let n = 2; killing; n++) {
        await client.channel.bindQueue(queue, exchange, '', where({ a: n }));
        assert.ok((await client.routes(exchange, { a: n })) && (await client.routes(exchange, { a: 1 })));
        await client.channel.unbindQueue(queue, exchange, '', where({ a: n }));
        assert.equal(await client.routes(exchange, { a: n }), false);
      }
      await killed;
    });
  }

  test('a crash in routing spares the connection and a dead-lettering queue, and is a fault', async () => {
    const { broker, client } = on;
    const { exchange } = await bound();
    const faults = await client.subscribe(exchange, { 'x-json-faults': true });
    const source = await client.queue({ 'x-message-ttl': 0, 'x-dead-letter-exchange': exchange });
    const pid = () =>
      broker.eval(`{ok, Q} = rabbit_amqqueue:lookup(${resource('queue', source)}), pid_to_list(amqqueue:get_pid(Q))`);
    const before = await pid();
    await broker.eval(
      `ets:update_element(rabbit_json_handles, ${resource('exchange', exchange)}, {${HANDLE.router}, make_ref()})`,
    );
    await client.publish(exchange, '"published"');
    await client.publish('', '"expired"', { key: source });
    await eventually(async () => assert.equal((await client.channel.checkQueue(faults)).messageCount, 2));
    assert.equal(await counter(broker, exchange, 'crashes'), 2);
    assert.deepEqual([await client.drain(faults), await pid()], [['"published"', '"expired"'], before]);
    assert.match(await broker.logged(), /routing crashed: error:badarg/);
    await client.channel.deleteExchange(exchange);
  });

  test('check_json_exchange fails while an index cannot be built', async () => {
    const { broker } = on;
    const { exchange, routes } = await bound();
    const size = await broker.eval('element(2, application:get_env(rabbit, max_message_size))');
    await broker.eval(`application:unset_env(rabbit, max_message_size), exit(${owner(exchange)}, kill)`);
    const { code, stderr } = await broker.attempt('rabbitmqctl', 'check_json_exchange');
    await broker.eval(`application:set_env(rabbit, max_message_size, ${size})`);
    assert.ok(code !== 0 && stderr.includes(`'${exchange}' in vhost '/' has no index`), stderr);
    await routes();
    await broker.ctl('check_json_exchange');
  });

  test('a process of the plugin that publishes keeps no router', async () => {
    const { broker } = on;
    const { exchange, queue } = await bound();
    const name = resource('exchange', exchange);
    const publish = `rabbit_exchange_type_json:route(element(2, rabbit_exchange:lookup(${name})),
      {delivery, false, false, self(), rabbit_basic:message(${name}, <<>>, [], <<"{\\"a\\":1}">>), 1, noflow})`;
    const script = `[Handle] = rabbit_json_handles:lookup(${name}), rabbit_json_handles:withdraw(${name}),
      put('$ancestors', [rabbit_json_sup_sup]), Before = get_keys(), [To] = ${publish},
      rabbit_json_handles:publish(Handle), {element(4, To), [Key || {_, {resource, _, _, _}} = Key <- get_keys() -- Before]}`;
    assert.equal(await broker.eval(script), `{<<"${queue}">>,[]}`);
  });

  test('a change that moved no serial is found when a node comes or goes', async () => {
    const { broker } = on;
    const { exchange, queue } = await bound();
    await broker.eval(`${storedUnchecked(exchange, queue)},
      hd(rabbit_misc:find_child(rabbit_json_sup, sweep)) ! {nodedown, other@localhost}`);
    await eventually(async () => assert.equal(await counter(broker, exchange, 'resyncs'), 1));
    await on.client.channel.deleteExchange(exchange);
  });

  test('idle exchanges are left alone', async () => {
    const { broker } = on;
    const { exchange } = await bound();
    const reductions = `element(2, process_info(${owner(exchange)}, reductions))`;
    const woken = `Before = ${reductions}, timer:sleep(1200), ${reductions} - Before`;
    await eventually(async () => assert.equal(await broker.eval(woken), '0'));
  });

  test('enabling another plugin, which unpacks our archive again', async () => {
    const { routes } = await bound();
    await on.broker.plugins('enable', 'rabbitmq_consistent_hash_exchange');
    await routes();
  });

  test('disabling and enabling, with a bad binding stored meanwhile', async () => {
    const { broker } = on;
    const { exchange, queue, routes } = await bound();
    const faults = await on.client.subscribe(exchange, { 'x-json-faults': true });
    await on.client.publish(exchange, {});
    await broker.plugins('disable', PLUGIN);
    // Neither a channel that knew the type nor a new one may have a message confirmed and lost.
    await assert.rejects(on.client.publish(exchange, { a: 1 }));
    const stale = await Client.connect(broker);
    await stale.channel.bindQueue(queue, exchange, '', where('{"a":'));
    await withClient(broker, (client) => assert.rejects(client.publish(exchange, { a: 1 })));

    await broker.plugins('enable', PLUGIN);
    await stale.publish(exchange, { a: 3 }).catch(() => {});
    await stale.close();
    await routes();
    assert.match(await broker.logged(), /skipping a stored binding of queue .* not JSON/);
    assert.deepEqual((await withClient(broker, (client) => client.drain(faults))).slice(-2), ['{"a":1}', '{"a":2}']);
  });

  // Having been enabled at run time above, the plugin now stops before the channels and queues.
  test('stop_app under traffic, and start_app', async () => {
    const { routes } = await bound();
    const busy = await on.client.exchange();
    await on.client.subscribe(busy, where([]), { 'x-max-length': 1 });
    const source = await on.client.queue({ 'x-message-ttl': 0, 'x-dead-letter-exchange': busy });
    const publish = async (exchange, key) => {
      for (;;) await Promise.all(range(50).map(() => on.client.publish(exchange, {}, { key })));
    };
    const traffic = Promise.allSettled([publish(busy), publish('', source)]);
    const before = (await on.broker.logged()).length;
    await on.broker.ctl('stop_app');
    await traffic;
    await on.broker.ctl('start_app');
    // OTP 26 reports `noproc` for a channel that has just ended by itself.
    assert.doesNotMatch((await on.broker.logged()).slice(before), /shutdown_error(?!.*\n.*reason: noproc)/);
    await routes();
  });

  test('a restart, after which indexes are built unasked', async () => {
    const [first, idle] = [await bound(), await bound()];
    await on.broker.restart();
    await first.routes();
    await eventually(async () => assert.equal(await indexes(idle.exchange), '1'));
  });

  test('a kill, and a boot', async () => {
    const { routes } = await bound();
    await on.broker.stop('SIGKILL');
    await on.broker.boot();
    await routes();
  });

  test("the broker's log can be routed by an exchange whose own index logs", async () => {
    const { broker, client } = on;
    const exchange = await client.exchange();
    const queue = await client.subscribe(exchange, where({ $routingKey: 'warning' }));
    await broker.eval(storedUnchecked(exchange, queue));
    broker.configure('log.exchange = true');
    await broker.restart();
    await withClient(broker, async (reader) => {
      await eventually(() =>
        broker.eval(`{ok, _} = rabbit_exchange:lookup(${resource('exchange', 'amq.rabbitmq.log')})`),
      );
      await reader.channel.bindExchange(exchange, 'amq.rabbitmq.log', '#');
      await broker.eval(`exit(${owner(exchange)}, kill)`);
      await eventually(async () => assert.match(String(await reader.drain(queue)), /skipping a stored binding/));
      await reader.channel.deleteExchange(exchange);
    });
  });
});
