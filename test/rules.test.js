// Partitions and priorities: the jobs for which people would otherwise run a consumer that republishes.

import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { BOUNDED, PLUGIN, assertNoCrash, eventually, range, rule, useBroker, where, withClient } from './support.js';

describe('partitions and priorities', BOUNDED, () => {
  const on = useBroker({ plugins: [PLUGIN, 'rabbitmq_management'] });
  after(() => assertNoCrash(on.broker));

  /** Binds a queue, and returns it with the bodies that it has received so far. */
  async function consumer(exchange, args) {
    const [queue, received] = [await on.client.subscribe(exchange, args), []];
    await on.client.channel.consume(queue, (message) => received.push(JSON.parse(message.content)), { noAck: true });
    return { queue, received };
  }

  /** Binds a queue for each name, and returns a function that tells which of them get a message. */
  async function scene(exchange, bindings) {
    for (const [name, args] of Object.entries(bindings))
      await on.client.channel.bindQueue(await on.client.queue({}, `${exchange}.${name}`), exchange, '', args);
    return async (body, options) => {
      await on.client.publish(exchange, body, options);
      const reached = [];
      for (const name of Object.keys(bindings))
        reached.push(...(await on.client.drain(`${exchange}.${name}`)).map(() => name));
      return reached.join(' ');
    };
  }

  test('8 partitions get each of 10,000 messages once, in order for each key', async () => {
    const [exchange, partitions] = [await on.client.exchange(), []];
    for (const n of range(8))
      partitions.push(
        (await consumer(exchange, where({ 'customer.id': { $hash: { buckets: 8, in: [n] } } }))).received,
      );
    // Some keys are numbers, some the same as text, and some missing.
    const key = (n) => (n % 97 ? (n * 7) % 500 : undefined);
    const body = (n) => ({ n, customer: { id: n % 3 ? key(n) : key(n)?.toString() } });
    await Promise.all(range(10_000).map((n) => on.client.publish(exchange, body(n))));
    await eventually(() => assert.ok(partitions.flat().length >= 10_000));

    const numbers = partitions.map((received) => received.map(({ n }) => n));
    const ascending = (list) => list.toSorted((a, b) => a - b);
    assert.deepEqual(ascending(numbers.flat()), range(10_000));
    assert.deepEqual(numbers, numbers.map(ascending));
    const keys = numbers.map((list) => new Set(list.map(key)));
    assert.equal(
      keys.reduce((sum, set) => sum + set.size, 0),
      501,
    );
    assert.ok(keys.every((set) => set.size > 35) && keys[5].has(17) && keys[0].has(undefined));
  });

  test('the first match takes a message, [] takes the rest, and an audit queue takes no part', async () => {
    const exchange = await on.client.exchange();
    const reached = await scene(exchange, {
      vip: rule(30, { vip: true }),
      large: rule('20', { total: { $gt: 100 } }),
      eu: { 'x-json-eventbridge': '{"region":["eu"]}', 'x-json-priority': 20 },
      rest: rule(-1, []),
      audit: where([]),
    });
    assert.equal(await reached({ vip: true, total: 200 }), 'vip audit');
    assert.equal(await reached({ region: 'eu', total: 200 }), 'large eu audit');
    assert.equal(await reached({ total: 1 }), 'rest audit');
    assert.equal(await reached('not JSON'), 'rest audit');

    const text = await on.broker.ctl('explain_json_route', exchange, '--body', '{"vip":true,"total":200}');
    assert.match(
      text,
      /large +miss +x-json-priority: 20 +the filter holds, but a binding of \S+vip outranks it with 30/,
    );
    const draft = async (priority) =>
      (
        await on.broker.api('POST', `json-exchange/%2F/${exchange}/explain`, {
          payload: '{"vip":true}',
          draft: rule(priority, []),
        })
      ).body.draft.verdict;
    assert.deepEqual([await draft(29), await draft(30)], ['miss', 'match']);
    const { body: rows } = await on.broker.api('GET', `json-exchange/%2F/${exchange}/bindings`);
    assert.equal(rows.find((row) => row.destination.endsWith('large')).matches, 1);
  });

  test('an audience narrows before the priorities are compared', async () => {
    const exchange = await on.client.exchange({ 'x-json-audiences': true });
    const reached = await scene(exchange, { high: rule(2, []), low: rule(1, []) });
    const headers = { 'x-json-audience': '{"destination":{"$endsWith":"low"}}' };
    assert.deepEqual([await reached({}), await reached({}, { headers })], ['high', 'low']);
  });

  test('changing a prioritised rule under traffic loses and doubles nothing', async () => {
    const { client, broker } = on;
    const exchange = await client.exchange();
    const form = (n) => rule(10 + (n % 3), { kind: { $in: ['always', `v${n % 2}`] } });
    const [ruled, rest] = [await consumer(exchange, form(0)), await consumer(exchange, rule(0, []))];
    let [changing, sent] = [true, 0];
    const change = async ({ channel }) => {
      for (const n of range(200)) {
        await channel.bindQueue(ruled.queue, exchange, '', form(n + 1));
        await channel.unbindQueue(ruled.queue, exchange, '', form(n));
      }
    };
    const publish = async (publisher) => {
      while (changing)
        await publisher.publish(exchange, { kind: ['always', 'v0', 'v1', 'never'][sent % 4], id: sent++ });
    };
    await Promise.all([
      withClient(broker, change).finally(() => (changing = false)),
      withClient(broker, publish),
      withClient(broker, publish),
    ]);
    const all = () => [...ruled.received, ...rest.received];
    await eventually(() => assert.ok(all().length >= sent));
    assert.deepEqual(
      all()
        .map(({ id }) => id)
        .sort((a, b) => a - b),
      range(sent),
    );
    const kinds = ({ received }) => [...new Set(received.map(({ kind }) => kind))].sort();
    assert.deepEqual(
      [kinds(ruled), kinds(rest)],
      [
        ['always', 'v0', 'v1'],
        ['never', 'v0', 'v1'],
      ],
    );
  });
});
