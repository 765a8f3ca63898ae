import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { BOUNDED, PLUGIN, counter, range, signer, useBroker, where, withClient } from './support.js';

const EXAMPLE = 'rabbitmq_json_signed_filter';
const [ada, bob] = [signer(), signer()];

describe('custom filters', BOUNDED, () => {
  const on = useBroker({ plugins: [PLUGIN, EXAMPLE] });

  async function scene() {
    const exchange = await on.client.exchange();
    const bindings = {
      all: { ...ada.trusted, ...where({ a: 1 }) },
      none: { ...bob.trusted, ...where({ a: 1 }) },
      plain: where([]),
      faults: { 'x-json-faults': true },
    };
    const queues = {};
    for (const [name, args] of Object.entries(bindings)) queues[name] = await on.client.subscribe(exchange, args);
    const reached = (body, options) =>
      withClient(on.broker, async (client) => {
        await client.publish(exchange, body, options);
        const names = [];
        for (const [name, queue] of Object.entries(queues)) if ((await client.drain(queue)).length) names.push(name);
        return names.join(' ');
      });
    return { exchange, reached };
  }

  test('one decides on each message', async () => {
    const exchange = await on.client.exchange();
    const queue = await on.client.subscribe(exchange, { 'x-json-custom': JSON.parse(ada.trusted['x-json-custom']) });
    await Promise.all(range(40).map((n) => on.client.publish(exchange, n, (n % 4 ? bob : ada).signed(n))));
    await on.client.publish(exchange, 'forged', ada.signed(0));
    assert.deepEqual(
      await on.client.drain(queue),
      range(10).map((n) => String(n * 4)),
    );
    const [row] = JSON.parse(await on.broker.ctl('list_json_bindings', exchange, '--formatter', 'json'));
    assert.equal(row.matches, 10);
  });

  test('replace_json_binding changes the custom filter of a binding that has no other', async () => {
    const { broker, client } = on;
    const exchange = await client.exchange();
    const [alone, mixed] = [bob.trusted, { ...bob.trusted, ...where([]) }];
    const replace = async (args) =>
      broker.ctl(
        'replace_json_binding',
        exchange,
        await client.subscribe(exchange, args),
        ada.trusted['x-json-custom'],
      );
    await assert.rejects(replace(mixed), /several filters; name one of x-json-filters, x-json-custom/);
    await replace(alone);
    assert.ok(await client.routes(exchange, {}, ada.signed({})));
  });

  test('unknown names, modules and bad arguments are refused', async () => {
    const [exchange, queue] = [await on.client.exchange(), await on.client.queue()];
    const refusal = (args) => on.client.refusal((channel) => channel.bindQueue(queue, exchange, '', args));
    assert.match(await refusal({ 'x-json-custom': '{"name":"rabbit_json_signed_filter"}' }), /is not registered/);
    assert.match(
      await refusal({ 'x-json-custom': JSON.stringify({ name: '名'.repeat(300) }) }),
      /^[ -~]+enable its plugin on every node$/,
    );
    assert.match(await refusal({ 'x-json-custom': '{"name":"signed"}' }), /refused its args; write \{"public_key"/);
  });

  test('a crash affects only its own bindings, and is a fault', async () => {
    const { exchange, reached } = await scene();
    assert.equal(await reached({ a: 1 }, ada.signed({ a: 1 })), 'all plain');
    assert.equal(await reached({ a: 2 }), 'plain');
    assert.equal(await reached({ a: 1, b: 'secret' }), 'plain faults');
    const explained = await on.broker.ctl('explain_json_route', exchange, '--body', '{"a":1}');
    assert.match(explained, /match +x-json-faults: true[^]*unknown +x-json-custom: signed/);
    assert.equal(await counter(on.broker, exchange, 'filter_errors'), 2);
    assert.match(await on.broker.logged(), /the custom filter <<"signed">> crashed: error:badmatch/);
    assert.doesNotMatch(on.broker.log, /secret/);
  });

  test('so does a plugin that is disabled; either of the two may start first; a restart changes nothing', async () => {
    const { broker } = on;
    const { reached } = await scene();
    const send = () => reached({ a: 1 }, ada.signed({ a: 1 }));
    await broker.plugins('disable', EXAMPLE);
    assert.equal(await send(), 'plain faults');
    assert.match((await broker.attempt('rabbitmqctl', 'check_json_exchange')).stderr, /"signed">> is not registered/);
    await broker.plugins('enable', EXAMPLE);
    assert.equal(await send(), 'all plain');

    await broker.plugins('set');
    await broker.plugins('enable', EXAMPLE);
    await broker.plugins('enable', PLUGIN);
    assert.equal(await send(), 'all plain');
    await broker.restart();
    assert.equal(await send(), 'all plain');
  });
});
