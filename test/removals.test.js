// From 4.3 the broker removes some bindings without a callback or a serial. On 4.2 the tests do so themselves.

import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import {
  BOUNDED,
  PLUGIN,
  assertNoCrash,
  atLeast,
  binding,
  bytes,
  eventually,
  removeSilently,
  handle,
  resource,
  routes,
  rule,
  useBroker,
  where,
  withClient,
  withoutNotices,
} from './support.js';

describe('bindings that leave the store in silence', { ...BOUNDED, skip: !atLeast('4.2') }, () => {
  const on = useBroker({ plugins: [PLUGIN, 'rabbitmq_management'] });
  after(() => assertNoCrash(on.broker));

  const listed = async (exchange) =>
    (await on.broker.api('GET', `json-exchange/%2F/${exchange}/bindings`)).body.map((row) => row.matches);

  test('a narrowed filter delivers nothing more, and a message is counted once', async () => {
    const { broker, client } = on;
    const exchange = await client.exchange();
    const queue = await client.subscribe(exchange, where('{"a":1}'));
    await client.channel.bindQueue(queue, exchange, '', where('{"a":1,"b":1}'));
    const audit = await client.subscribe(exchange, where([]));
    const remove = removeSilently(binding(exchange, queue, '{"a":1}'));
    assert.equal(await broker.eval(`${remove}, ${routes(exchange, bytes('{"a":1}'))}`), `[${audit}]`);
    assert.deepEqual((await listed(exchange)).sort(), [0, 1]);
  });

  test('nor does it once its twin was removed before its own notice came', async () => {
    const { broker, client } = on;
    const exchange = await client.exchange();
    const queue = await client.subscribe(exchange, where('{"a":1}'));
    const [old, twin] = ['{"a":1}', '{"a":2}'].map((filter) => binding(exchange, queue, filter));
    const script = `${withoutNotices(`ok = rabbit_binding:add(${twin}, <<>>)`)}, erase({xtype_to_module, json}),
      ${removeSilently(old)}, ok = rabbit_binding:remove(${twin}, <<>>), ${routes(exchange, bytes('{"a":1}'))}`;
    assert.equal(await broker.eval(script), '[]');
  });

  test('nor does it outrank another', async () => {
    const { broker, client } = on;
    const exchange = await client.exchange();
    const [queue, rest] = [
      await client.subscribe(exchange, rule(2, '{"a":1}')),
      await client.subscribe(exchange, rule(1, [])),
    ];
    await client.channel.bindQueue(queue, exchange, '', rule(2, '{"a":2}'));
    const stored = `rabbit_binding:list_for_source_and_destination(${resource('exchange', exchange)}, ${resource('queue', queue)})`;
    const script = `${removeSilently(`lists:min(${stored})`)}, ${routes(exchange, bytes('{"a":1}'))}`;
    assert.equal(await broker.eval(script), `[${rest}]`);
  });

  test('a deleted exchange leaves no binding behind for the next of its name', async () => {
    const { broker, client } = on;
    const [exchange, next] = [await client.exchange(), await client.exchange({}, 'fanout')];
    await client.channel.bindExchange(next, exchange, '', where([]));
    const remove = atLeast('4.3')
      ? `rabbit_exchange:delete(${resource('exchange', next)}, false, <<>>)`
      : removeSilently(`hd(rabbit_binding:list_for_source(${resource('exchange', exchange)}))`);
    assert.equal(await broker.eval(`${remove}, ${routes(exchange, bytes('{}'))}`), '[]');
  });

  test('one that never matches is dropped too', async () => {
    const { broker, client } = on;
    const exchange = await client.exchange();
    const queue = await client.subscribe(exchange, where('{"a":1}'));
    await client.channel.bindQueue(queue, exchange, '', where('{"a":2}'));

    await broker.eval(removeSilently(binding(exchange, queue, '{"a":1}')));
    const indexed = `element(1, rabbit_json_nif:census(${handle(exchange, 'router')}))`;
    await eventually(async () => assert.equal(await broker.eval(indexed), '1'));
    await eventually(async () => assert.equal(await broker.eval('rabbit_json_suspects:count()'), '0'));
  });

  test('while a filter changes, what both forms match arrives once, and nothing by an old form', async () => {
    const { broker, client } = on;
    const form = (n) => `{"kind":{"$in":["both",${n}]}}`;
    const exchange = await client.exchange();
    const queue = await client.subscribe(exchange, where(form(0)));
    const [sent, received] = [[], []];
    await client.channel.consume(queue, (message) => received.push(JSON.parse(message.content).id), { noAck: true });
    const stored = (n) => `setelement(5, ${binding(exchange, queue, '')},
      [{<<"x-json-filters">>, longstr, iolist_to_binary(string:replace(${JSON.stringify(form('N'))}, "N", integer_to_list(${n})))}])`;
    const publishOld = routes(exchange, `[<<"{\\"kind\\":">>, integer_to_binary(N), $}]`);
    let changing = true;
    const changed = broker
      .eval(
        `lists:append([begin ok = rabbit_binding:add(${stored('N + 1')}, <<>>), ${removeSilently(stored('N'))}, ${publishOld} end
                      || N <- lists:seq(0, 299)])`,
      )
      .finally(() => (changing = false));
    const publish = async (publisher) => {
      while (changing) await publisher.publish(exchange, { kind: 'both', id: sent.push(sent.length) - 1 });
    };
    const [stale] = await Promise.all([changed, withClient(broker, publish), withClient(broker, publish)]);
    assert.equal(stale, '[]');
    await eventually(() => assert.ok(received.length >= sent.length));
    assert.deepEqual(
      received.sort((x, y) => x - y),
      sent,
    );
  });
});
