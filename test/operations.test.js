// The commands, the HTTP API and the metrics.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { run } from '../harness/process.js';
import {
  BOUNDED,
  PLUGIN,
  assertNoCrash,
  atLeast,
  counter,
  eventually,
  hasPromtool,
  owner,
  storedUnchecked,
  useBroker,
  where,
  withClient,
} from './support.js';

const ORDER = '{"total":"120.50","city":"Köln"}';

describe('operations', BOUNDED, () => {
  const on = useBroker({ plugins: [PLUGIN, 'rabbitmq_management', 'rabbitmq_prometheus'] });
  const json = async (...args) => JSON.parse(await on.broker.ctl(...args, '--formatter', 'json'));
  const failure = async (...args) => {
    const { code, stderr } = await on.broker.attempt('rabbitmqctl', ...args);
    assert.notEqual(code, 0);
    return stderr;
  };
  const scrape = async (path = 'metrics/per-object') => {
    const all = await (await fetch(`http://127.0.0.1:${on.broker.ports.prometheus}/${path}`)).text();
    return all.split('\n').filter((line) => line.includes('rabbitmq_json_exchange_'));
  };
  after(() => assertNoCrash(on.broker));

  before(async () => {
    const api = on.broker.api.bind(on.broker);
    await api('PUT', 'vhosts/shop');
    await api('PUT', 'permissions/shop/guest', { configure: '.*', write: '.*', read: '.*' });
    for (const user of ['stranger', 'viewer'])
      await api('PUT', `users/${user}`, { password: 'pw', tags: 'management' });
    await api('PUT', 'permissions/shop/viewer', { configure: '', write: '', read: '' });
    const prepare = async (client) => {
      await client.exchange({}, 'json', 'orders');
      const bindings = {
        review: where({ total: { $gt: 100 } }),
        local: { 'x-json-filters': { city: { $ne: 'Bonn' } } },
        retry: { 'x-json-cel': 'tries > 3' },
      };
      for (const [queue, args] of Object.entries(bindings))
        await client.channel.bindQueue(await client.queue({}, queue), 'orders', '', args);
      for (const body of [ORDER, ORDER, 'junk'])
        await client.publish('orders', body, { headers: { tries: body === 'junk' ? 'x' : 1 } });
    };
    await withClient(on.broker, prepare, 'shop');
  });

  test('explain_json_route', async () => {
    const explain = ['explain_json_route', '-p', 'shop', 'orders'];
    const text = await on.broker.ctl(...explain, '--body', ORDER);
    assert.match(
      text,
      /^local +match .*"Köln"\n[^]*review +miss +total: \{"\$gt": 100\} +found the string "120.50", not a number; try \$asNumber/,
    );

    writeFileSync(on.broker.file('body'), gzipSync(ORDER));
    const options = [
      '--headers',
      '{"tries":4,"none":null}',
      '--properties',
      '{"content_encoding":"gzip"}',
      '--routing-key',
      'k',
    ];
    const answer = await json(...explain, '--file', on.broker.file('body'), ...options);
    assert.deepEqual([answer.matched, answer.unreadable, answer.bindings[2].hint], [2, null, 'try $asNumber']);
    assert.equal((await json(...explain, '--body', '{', '--destination', 'review')).bindings.length, 1);

    assert.match(await failure(...explain), /either --body or --file/);
    assert.match(
      await failure(...explain, '--body', '{}', '--properties', '{"contentType":"x"}'),
      /unknown property "contentType"; use content_type/,
    );
    assert.match(await failure('explain_json_route', 'orders', '--body', '{}'), /there is no json exchange 'orders'/);
  });

  test('the HTTP call explains, and tries a draft', async () => {
    const explain = (body) => on.broker.api('POST', 'json-exchange/shop/orders/explain', body);
    const { status, body } = await explain({
      payload: btoa('{"total":101}'),
      payload_encoding: 'base64',
      routing_key: 'k',
      properties: { headers: { tries: 4 } },
    });
    assert.deepEqual([status, body.matched, body.bindings[0].destination_type], [200, 3, 'queue']);
    assert.equal(
      (await explain({ payload: ORDER, properties: [], draft: where({ city: 'Köln' }) })).body.draft.verdict,
      'match',
    );
    const { refusal } = (await explain({ payload: ORDER, draft: where({ a: { $gtt: 1 } }) })).body.draft;
    assert.deepEqual([refusal.offset, refusal.hint], [6, 'did you mean $gt?']);

    const bad = [
      {},
      '{',
      '[]',
      { payload: 1 },
      { payload: '!', payload_encoding: 'base64' },
      { payload: '', payload_encoding: 'hex' },
      { payload: '', properties: { priority: 'x' } },
      { payload: '', routing_key: 1 },
      { payload: '', headers: { a: 1 }, properties: { headers: { a: 2 } } },
    ];
    for (const call of bad) {
      const answer = await explain(call);
      assert.ok(answer.status === 400 && answer.body.reason, JSON.stringify([call, answer]));
    }
  });

  test("the HTTP calls follow the management plugin's rules", async () => {
    for (const [method, action, call] of [
      ['POST', 'explain', { payload: '{}' }],
      ['GET', 'bindings'],
      ['GET', 'definition'],
    ]) {
      const ask = (path, login) => on.broker.api(method, `json-exchange/${path}/${action}`, call, login);
      assert.equal((await ask('shop/orders', '')).status, 401);
      assert.equal((await ask('shop/orders', 'viewer:pw')).status, 200);
      const [real, invented] = [await ask('shop/orders', 'stranger:pw'), await ask('shop/invented', 'stranger:pw')];
      assert.deepEqual([real.status, real], [atLeast('4.3') ? 404 : 401, invented]);
      for (const [path, status] of [
        ['shop/invented', 404],
        ['nowhere/orders', 404],
        ['shop/amq.direct', 400],
      ]) {
        const answer = await ask(path);
        assert.ok(answer.status === status && answer.body.reason, path);
      }
    }
  });

  test('list_json_bindings shows counts that explaining did not move', async () => {
    const rows = await json('list_json_bindings', '-p', 'shop');
    // The costliest comes first, and any of these may have had a sample of work.
    const work = ([name]) => rows.find((row) => row.destination === name).work_us;
    assert.deepEqual(
      rows.map(({ destination, status, matches, errors }) => [destination, status, matches, errors]),
      [
        ['local', 'scanned', 2, 0],
        ['retry', 'indexed', 0, 1],
        ['review', 'indexed', 0, 0],
      ].sort((a, b) => work(b) - work(a)),
    );
    assert.match(
      await on.broker.ctl('list_json_bindings', '-p', 'shop', 'orders'),
      /orders\tlocal\tscanned\t2\t0\t\{"city":\{"\$ne":"Bonn"\}\}/,
    );
    assert.match(await failure('list_json_bindings', '-p', 'nowhere'), /no vhost/);
  });

  test('the listing says how much of a body each binding reads', async () => {
    const exchange = await on.client.exchange();
    const bindings = { none: where([]), parts: where({ a: 1 }), whole: { 'x-json-jmespath': 'length(@) > `1`' } };
    for (const [key, args] of Object.entries(bindings))
      await on.client.channel.bindQueue(await on.client.queue(), exchange, key, args);
    const rows = await json('list_json_bindings', exchange);
    assert.deepEqual(rows.map((row) => `${row.routing_key} ${row.body}`).sort(), [
      'none none',
      'parts parts',
      'whole whole',
    ]);
  });

  test('the listing keeps names and filters on one harmless line', async () => {
    const exchange = await on.client.exchange();
    await on.client.channel.bindQueue(await on.client.queue({}, 'é\u001b[2J'), exchange, '', where('{\n\t"a": 1\n}'));
    assert.ok(
      (await on.broker.ctl('list_json_bindings', exchange)).includes('\té [2J\tindexed\t0\t0\t{ "a": 1 }\t0\tparts'),
    );
  });

  test('the metrics', async () => {
    await on.client.exchange({}, 'json', 'odd"\\name');
    await eventually(async () => assert.match(String(await scrape()), /exchange="odd\\"\\\\name"/));
    const ours = await scrape();
    const value = (name, more = '') =>
      ours
        .find((line) => line.startsWith(`rabbitmq_json_exchange_${name}{vhost="shop",exchange="orders"${more}}`))
        .split(' ')[1];
    const counters = [
      'routed_messages',
      'unmatched_messages',
      'unreadable_messages',
      'filter_errors',
      'dirty_calls',
      'resyncs',
    ];
    assert.deepEqual(
      counters.map((name) => value(`${name}_total`)),
      ['2', '1', '1', '1', '0', '0'],
    );
    assert.deepEqual(
      ['indexed', 'scanned', 'invalid'].map((status) => value('bindings', `,status="${status}"`)),
      ['2', '1', '0'],
    );
    assert.ok(value('index_memory_bytes') > 0);
  });

  test('/metrics has sums that never fall, unless the broker is set to give each object', async () => {
    const { broker, client } = on;
    const routed = async () => (await scrape('metrics')).filter((line) => /^\w+_routed_messages_total/.test(line));
    const sum = async () => Number((await routed())[0].split(' ')[1]);
    const [before, exchange] = [await sum(), await client.exchange()];
    await client.subscribe(exchange, where([]));
    await client.publish(exchange, {});
    await client.channel.deleteExchange(exchange);
    assert.deepEqual([before, await routed()], [2, ['rabbitmq_json_exchange_routed_messages_total 3']]);
    const indexed = async (path) =>
      (await scrape(path)).flatMap((line) => /"indexed"\} (\d+)/.exec(line)?.[1] ?? []).map(Number);
    assert.deepEqual(await indexed('metrics'), [(await indexed()).reduce((a, b) => a + b)]);
    assert.doesNotMatch(String(await scrape('metrics')), /vhost=/);

    const setPerObject = (on) =>
      broker.eval(`application:set_env(rabbitmq_prometheus, return_per_object_metrics, ${on})`);
    await setPerObject(true);
    assert.match(String(await routed()), /\{vhost="shop",exchange="orders"\} 2/);
    await setPerObject(false);
  });

  test('the metrics pass promtool', { skip: !hasPromtool && 'promtool is not on PATH' }, async () => {
    for (const path of ['metrics', 'metrics/per-object']) {
      const checked = await run(['promtool', 'check', 'metrics'], {}, `${(await scrape(path)).join('\n')}\n`);
      assert.equal(checked.code, 0, checked.stderr);
    }
  });

  test('replace_json_binding', async () => {
    const { client } = on;
    const exchange = await client.exchange();
    const queue = await client.subscribe(exchange, { ...where('{ "n": 1 }'), note: 'kept' });
    const replace = ['replace_json_binding', exchange, queue];
    const routed = async () => [await client.routes(exchange, { n: 1 }), await client.routes(exchange, { n: 2 })];
    assert.equal((await json(...replace, '{ "n": 1 }')).result, 'unchanged');
    assert.match(await failure(...replace, '{"n":{"$gtt":1}}'), /did you mean \$gt\?/);
    assert.match(await failure(...replace, 'n == 1', '--argument', 'cel'), /a whole name/);
    assert.deepEqual(await routed(), [true, false]);
    assert.match(await on.broker.ctl(...replace, '{"n":2}'), /\nold: \{ "n": 1 \}\nnew: \{"n":2\}$/);
    assert.deepEqual(await routed(), [false, true]);

    const other = await client.subscribe(exchange, where({ n: 3 }));
    assert.match(
      await on.broker.ctl('replace_json_binding', exchange, other, 'k', '--argument', 'x-json-cel'),
      /^Added the filter and removed none.*\nold: .*\nnew: x-json-cel: k; x-json-filters/,
    );

    await client.channel.bindQueue(queue, exchange, '', { 'x-json-jmespath': 'other' });
    assert.match(await failure(...replace, 'n'), /several bindings.*\n {2}queue, key '': \{"n":2\}\n.*jmespath: other/);
    await on.broker.ctl(...replace, 'n', '--containing', 'other');
    const stored = (await on.broker.api('GET', `bindings/%2F/e/${exchange}/q/${queue}`)).body.map(
      (binding) => binding.arguments,
    );
    assert.deepEqual(new Set(stored), new Set([{ ...where({ n: 2 }), note: 'kept' }, { 'x-json-jmespath': 'n' }]));
  });

  test('resync_json_exchange finds a change that moved no serial, and check_json_exchange a bad binding', async () => {
    const { broker, client } = on;
    const [exchange, queue] = [await client.exchange(), await client.queue()];
    assert.equal((await json('check_json_exchange')).result, 'ok');
    await broker.eval(storedUnchecked(exchange, queue));
    assert.equal((await json('resync_json_exchange', exchange)).result, 'ok');
    assert.equal(await counter(broker, exchange, 'resyncs'), 1);
    assert.match(await failure('check_json_exchange'), new RegExp(`'${exchange}'.*needs a filter`));
    assert.equal(
      JSON.parse((await failure('check_json_exchange', '--formatter', 'json')).replace(/^Error:/, '')).result,
      'error',
    );
    assert.equal((await json('list_json_bindings', exchange))[0].status, 'invalid');
    await broker.ctl('check_json_exchange', '-p', 'shop');
  });

  test('check_json_exchange and the listing name an owner that does not answer', async (t) => {
    const exchange = await on.client.exchange();

    await on.broker.eval(`sys:suspend(${owner(exchange)})`);
    t.after(() => on.broker.eval(`sys:resume(${owner(exchange)})`));
    for (const command of ['check_json_exchange', 'list_json_bindings'])
      assert.match(await failure(command, exchange, '--timeout', '6'), /node0@localhost: it did not answer within/);
  });

  test('each command has help', async () => {
    for (const command of [
      'list_json_bindings',
      'explain_json_route',
      'trace_json_route',
      'replace_json_binding',
      'resync_json_exchange',
      'check_json_exchange',
    ]) {
      assert.match(await on.broker.ctl('help', command), new RegExp(`${command} \\[--vhost`));
    }
  });
});
