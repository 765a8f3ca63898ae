// Finding a miss without having the message: the trace and the listing.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { after, describe, test } from 'node:test';
import {
  BOUNDED,
  PLUGIN,
  assertNoCrash,
  counter,
  eventually,
  handle,
  owner,
  range,
  signer,
  useBroker,
  where,
} from './support.js';

describe('finding a miss', BOUNDED, () => {
  const on = useBroker({ plugins: [PLUGIN, 'rabbitmq_management', 'rabbitmq_json_signed_filter'] });
  after(() => assertNoCrash(on.broker));
  const untilTraced = (exchange, wanted = true) =>
    eventually(async () => assert.equal(await on.broker.eval(handle(exchange, 'isTraced')), `${wanted}`), 60_000);
  const api = (exchange, action, body, login) =>
    on.broker.api(body ? 'POST' : 'GET', `json-exchange/%2F/${exchange}/${action}`, body, login);

  /** Twenty tenants, and an audit queue. */
  async function webhooks() {
    const exchange = await on.client.exchange();
    const queues = await Array.fromAsync(range(20), (n) =>
      on.client.subscribe(exchange, where({ tenant: `t${n}`, total: { $gt: n } })),
    );
    return { exchange, queues, audit: await on.client.subscribe(exchange, where([])) };
  }

  async function during(exchange, trace, bodies, options) {
    await untilTraced(exchange);
    await Promise.all(bodies.map((body) => on.client.publish(exchange, body, options)));
    return trace;
  }
  const traced = (exchange, bodies, ...options) =>
    during(exchange, on.broker.ctl('trace_json_route', '-q', exchange, '--seconds', '4', ...options), bodies);
  const findings = async (exchange, question, bodies, options) =>
    (await during(exchange, api(exchange, 'trace', { seconds: 4, ...question }), bodies, options)).body.findings.map(
      ({ count, summary }) => `${count} ${summary}`,
    );

  test('a changed schema, cut bodies, a stopped producer and a removed binding look different', async () => {
    const { exchange, queues, audit } = await webhooks();
    const order = (n, total = 100) => JSON.stringify({ tenant: `t${n % 20}`, total });
    const bodies = [
      ...range(50).map((n) => order(n, `${100 + n}`)),
      ...range(20).map((n) => order(n).slice(0, n + 1)),
      order(1),
      '',
    ];
    const text = await traced(exchange, bodies);
    assert.match(
      text,
      /^72 messages reached the exchange in 4 s, on 1 node\n50 missed on total: a string, not a number; try \$asNumber\n +such as q\d+ \(total: .*\): found the string "100"/,
    );
    assert.match(
      text,
      /\n20 unreadable: the body is not JSON: the text is cut short\n +such as a body that is not JSON/,
    );
    assert.match(text, /\n1 matched\n[^]*\n1 unreadable: the body is empty$/);
    assert.equal((await on.client.drain(audit)).length, 72);

    assert.equal(await traced(exchange, []), '0 messages reached the exchange in 4 s, on 1 node');
    await on.client.channel.unbindQueue(queues[7], exchange, '', where({ tenant: 't7', total: { $gt: 7 } }));
    assert.match(await traced(exchange, ['junk'], '--when', '{"tenant": "t7"}'), /selected 0\n1 unreadable/);
    const removed = await traced(
      exchange,
      range(40).map((n) => order(n)),
      '--destination',
      queues[7],
      '--when',
      '{"tenant": "t7"}',
    );
    assert.match(
      removed,
      /; the trace's filter selected 2\n2 found no binding\nqueue '\w+' in vhost '\/' has no binding to/,
    );

    const counters = await Array.fromAsync(['routed', 'selected', 'unreadable', 'empty'], (name) =>
      counter(on.broker, exchange, name),
    );
    assert.deepEqual(counters, [113, 39, 21, 1]);
  });

  test('it tells what a custom filter said, and sees the bodies that its condition cannot read', async () => {
    const [exchange, { trusted, signed }] = [await on.client.exchange(), signer()];
    const destination = await on.client.subscribe(exchange, { ...where({ n: 1 }), ...trusted });
    assert.deepEqual(
      await findings(
        exchange,
        { destination, when: '{"n": 1}' },
        [{ n: 1 }, { n: 1 }, { n: 2 }, 'junk'],
        signed('other'),
      ),
      [
        '2 missed on x-json-custom: signed: the custom filter rejected it',
        '1 unreadable: the body is not JSON: a word without quotes',
      ],
    );
  });

  test('it samples under load, and outlasts a rebuilt router', async () => {
    const { exchange, audit } = await webhooks();
    const trace = api(exchange, 'trace', { seconds: 8 });
    await untilTraced(exchange);
    const killed = await on.broker.eval(`Owner = ${owner(exchange)}, exit(Owner, kill), Owner`);
    await on.client.publish(exchange, {});
    await eventually(async () => assert.notEqual(await on.broker.eval(handle(exchange, 'owner')), killed));
    await untilTraced(exchange);
    // With its reader stopped, only what there is room for can wait.
    const reader = 'element(4, hd(ets:tab2list(rabbit_json_taps)))';
    await on.broker.eval(`Reader = ${reader}, spawn(fun() -> erlang:suspend_process(Reader), timer:sleep(2000) end)`);
    await Promise.all(range(3000).map(() => on.client.publish(exchange, {})));
    const { published, sampled, heading } = (await trace).body;
    assert.ok(published >= 3000 && sampled > 0 && sampled < published && heading.includes('were sampled'), heading);
    assert.equal((await on.client.channel.checkQueue(audit)).messageCount, 3001);
    assert.equal(await on.broker.eval(handle(exchange, 'isTraced')), 'false');
  });

  test('it ends with its caller', async () => {
    const exchange = await on.client.exchange();
    const command = spawn(on.broker.wrapper('rabbitmqctl'), ['trace_json_route', exchange, '--seconds', '3000'], {
      detached: true,
      stdio: 'ignore',
    });
    await untilTraced(exchange).finally(() => process.kill(-command.pid, 'SIGKILL'));
    await untilTraced(exchange, false);

    const tapsAre = (count) =>
      eventually(async () => assert.equal(await on.broker.eval('ets:info(rabbit_json_taps, size)'), count));
    const hangUp = new AbortController();
    const path = `json-exchange/%2F/${exchange}/trace`;
    const calls = range(3).map(() => on.broker.api('POST', path, { seconds: 45 }, undefined, hangUp.signal));
    assert.match((await Promise.any(calls)).body.reason, /2 traces running in this vhost already/);
    await tapsAre('2');
    assert.match(await on.broker.ctl('trace_json_route', exchange, '--seconds', '1'), /0 messages/);
    hangUp.abort();
    await tapsAre('0');
  });

  test('over HTTP it needs the right to bind, and an administrator where there are audiences', async () => {
    const { broker, client } = on;
    await broker.api('PUT', 'users/tenant', { password: 'pw', tags: 'monitoring' });
    await broker.api('PUT', 'permissions/%2F/tenant', { configure: '', write: '^mine', read: '^open' });
    const [mine, theirs] = [await client.queue({}, 'mine'), await client.queue()];
    const status = async (name, audiences, login, call = { seconds: 1, destination: mine }) =>
      (await api(await client.exchange({ 'x-json-audiences': audiences }, 'json', name), 'trace', call, login)).status;
    assert.equal(await status('open', false, 'tenant:pw'), 200);
    assert.equal(await status('open', false, 'tenant:pw', { seconds: 1, destination: theirs }), 403);
    assert.equal(await status('open', false, 'tenant:pw', { seconds: 1 }), 403);
    await client.channel.bindQueue(mine, 'open', '', where([]));
    assert.equal(await status('open', false, 'tenant:pw', { seconds: 1 }), 200);
    assert.equal(await status('closed', false, 'tenant:pw'), 403);
    assert.equal(await status('open-to-audiences', true, 'tenant:pw'), 403);
    assert.equal(await status('open-to-audiences', true), 200);
    for (const call of [
      {},
      { seconds: 0 },
      { seconds: 1e6 },
      { seconds: '1' },
      { seconds: 1, when: '{' },
      { seconds: 1, when: {} },
    ])
      assert.equal(await status('open', false, undefined, call), 400, JSON.stringify(call));
    assert.match(
      (await api('open', 'trace', { seconds: 1, when: '{a:1}' })).body.reason,
      /^the trace's filter at byte 1/,
    );
  });

  test('the listing has times and the last error', async () => {
    const { client } = on;
    const [exchange, start] = [await client.exchange(), Date.now() - 1000];
    const [body, header] = [
      await client.subscribe(exchange, where({ n: 1 })),
      await client.subscribe(exchange, { 'x-json-cel': 'tries > 3' }),
    ];
    const row = async (queue) => (await api(exchange, 'bindings')).body.find((one) => one.destination === queue);
    const isRecent = (time) => Date.parse(time) >= start && Date.parse(time) <= Date.now();
    await client.publish(exchange, '', { headers: { tries: 1 } });
    const fresh = await row(body);
    assert.deepEqual([isRecent(fresh.counting_since), fresh.last_matched_at, fresh.last_error], [true, null, null]);

    await client.publish(exchange, { n: 1 }, { headers: { tries: 'x' } });
    await client.publish(exchange, '{"n"', { headers: { tries: 1 } });
    const [first, second] = [await row(body), await row(header)];
    assert.ok([first.last_matched_at, first.last_error.at, second.last_error.at].every(isRecent));
    assert.match(`${first.last_error.cause}; ${second.last_error.cause}`, /unreadable body; the expression met/);
    assert.deepEqual(
      [await counter(on.broker, exchange, 'filter_errors'), await counter(on.broker, exchange, 'filter_failures')],
      [1, 0],
    );
  });

  test('the listing is searched, sorted and paged on the server', async () => {
    const { exchange, queues } = await webhooks();
    await on.client.channel.bindQueue(queues[0], exchange, 'Köln', where({ tenant: 'none' }));
    for (const n of [12, 15, 15]) await on.client.publish(exchange, { tenant: `t${n}`, total: 99 });
    const { items, ...rest } = (await api(exchange, 'bindings?search=%22T1&sort=matches&page=1&page_size=2')).body;
    assert.deepEqual(
      items.map((one) => one.destination),
      [queues[15], queues[12]],
    );
    assert.deepEqual(rest, {
      page: 1,
      page_size: 2,
      page_count: 6,
      filtered_count: 11,
      total_count: 22,
      uncounted_nodes: [],
    });
    assert.deepEqual((await api(exchange, 'bindings?page=99')).body.items, []);
    for (const query of ['page=0', 'page=x', 'sort=colour', 'search=%FF', 'page=%FF', 'search=%zz'])
      assert.equal((await api(exchange, `bindings?${query}`)).status, 400, query);

    const list = async (...options) =>
      (await on.broker.ctl('list_json_bindings', '-s', exchange, ...options)).split('\n');
    assert.match(String(await list('--search', 'KÖLN')), /^[^,]*\t\tKöln\t\t\t\d{4}-[^,]*$/);
    const last = await list('--sort', 'matches', '--reverse', '--page', '11', '--page-size', '2');
    assert.deepEqual(
      last.map((line) => line.split('\t')[3]),
      ['2', '3'],
    );
  });
});
