// Each limit on a real scheduler's stack. `make bench` times these inputs.

import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { costly, noise, zstdOfBlanks } from '../harness/costly.js';
import { BOUNDED, assertNoCrash, binding, counter, useBroker, where } from './support.js';

const MAX_BODY = 17_000_000;
const nest = (open, middle, close, levels) => open.repeat(levels) + middle + close.repeat(levels);
const table = (levels) => (levels ? { a: table(levels - 1) } : 1);

describe('limits', BOUNDED, () => {
  const on = useBroker({ config: `json_exchange.max_body_size = ${MAX_BODY}` });
  after(() => assertNoCrash(on.broker));

  /** `match`, `miss` or `fault`, which must be the same on a scheduler and in a job. */
  async function outcome(args, body, options = {}, exchangeArgs = {}) {
    const { client } = on;
    const exchange = await client.exchange(exchangeArgs);
    const queues = {
      match: await client.subscribe(exchange, args),
      fault: await client.subscribe(exchange, { 'x-json-faults': true }),
    };
    const outcomes = [];
    for (const forceJob of [false, true]) {
      if (forceJob) await client.subscribe(exchange, where({ $headers: { padding: { $asJson: { a: 1 } } } }));
      await client.publish(exchange, body, {
        ...options,
        headers: { ...options.headers, padding: 'x'.repeat(40_000) },
      });
      const reached = [];
      for (const [name, queue] of Object.entries(queues))
        if ((await client.channel.purgeQueue(queue)).messageCount) reached.push(name);
      outcomes.push(reached.join() || 'miss');
    }
    assert.equal(outcomes[0], outcomes[1]);
    return outcomes[0];
  }

  test('the padding really forces a job', async () => {
    const exchange = await on.client.exchange();
    await on.client.subscribe(exchange, where({ $headers: { padding: { $asJson: { a: 1 } } } }));
    for (const length of [5, 40_000])
      await on.client.publish(exchange, {}, { headers: { padding: 'x'.repeat(length) } });
    assert.equal(await counter(on.broker, exchange, 'dirty_calls'), 1);
  });

  const filters = {
    'levels of $not': [64, (n) => where(nest('{"$not":', '{"a":1}', '}', n - 1)), '{}'],
    'levels of $elemMatch': [
      64,
      (n) => where(nest('{"$elemMatch":', '{"$eq":1}', '}', n - 1)),
      nest('[', '1', ']', 63),
    ],
    'levels of a table': [64, (n) => ({ 'x-json-filters': table(n) }), JSON.stringify(table(64))],
    'keys of a path': [32, (n) => where({ [Array(n).fill('a').join('.')]: 1 }), nest('{"a":[', '1', ']}', 32)],
    'keys of a pattern': [
      32,
      (n) => ({ 'x-json-eventbridge': nest('{"b":[1],"a":', '[1]', '}', n) }),
      nest('{"b":1,"a":[{},', '1', ']}', 32),
    ],
    'levels of JMESPath': [32, (n) => ({ 'x-json-jmespath': nest('map(&', '@', ', @)', n) }), nest('[', '1', ']', 32)],
    'bytes of JMESPath': [4096, (n) => ({ 'x-json-jmespath': `${'b || '.repeat(800)}a`.padEnd(n) }), '{"a":1}'],
    'levels of CEL': [32, (n) => ({ 'x-json-cel': nest('bool(', 'true', ')', n) }), '{}'],
    'bytes of CEL': [4096, (n) => ({ 'x-json-cel': `${'b || '.repeat(800)}true`.padEnd(n) }), '{}'],
    'repetitions of a regex': [
      150,
      (n) => where({ a: { $regex: `\\w{${n > 150 ? 400 : n}}` } }),
      JSON.stringify({ a: 'é'.repeat(150) }),
    ],
  };
  for (const [name, [limit, args, body]] of Object.entries(filters)) {
    test(name, async () => {
      assert.equal(await outcome(args(limit), body), 'match');
      const [exchange, queue] = [await on.client.exchange(), await on.client.queue()];
      assert.match(
        await on.client.refusal((channel) => channel.bindQueue(queue, exchange, '', args(limit + 1))),
        /than|limit/,
      );
    });
  }

  test('bytes of a filter', async () => {
    const [exchange, queue] = [await on.client.exchange(), await on.client.queue()];
    // amqplib cannot encode an argument of this size.
    const bind = (bytes) =>
      on.broker.eval(`rabbit_binding:add(${binding(exchange, queue, '[]'.padEnd(bytes))}, <<"test">>)`);
    assert.match(await bind(102_401), /over the limit of 102400 bytes/);
    assert.equal(await bind(102_400), 'ok');
  });

  const readable = where({ z: null });
  const nested = (open, levels) => Buffer.concat([Buffer.alloc(levels, open), Buffer.of(1)]);
  const messages = {
    'levels of a JSON body': [1024, (n) => [readable, nest('[', '1', ']', n)]],
    'levels of MessagePack': [128, (n) => [readable, nested(0x91, n), { contentType: 'application/msgpack' }]],
    'levels of CBOR': [128, (n) => [readable, nested(0x81, n), { contentType: 'application/cbor' }]],
    'bytes after inflating': [MAX_BODY, (n) => [readable, gzipSync('1'.padEnd(n)), { contentEncoding: 'gzip' }]],
    'bytes after inflating zstd': [MAX_BODY, (n) => [readable, zstdOfBlanks(n)]],
    'bits of a zstd window': [24, (n) => [readable, zstdOfBlanks(10, n)]],
    'levels of arrays under a pattern': [
      1024,
      (n) => [
        { 'x-json-eventbridge': '{"a":{"b":[1],"c":[1]}}' },
        `{"a":${nest('[', '{},{"b":1,"c":1}', ']', n - 2)}}`,
      ],
    ],
    'levels of a header': [
      128,
      (n) => [where({ $headers: { h: { $exists: true } } }), '{}', { headers: { h: table(n) } }],
    ],
    'levels compared whole': [
      128,
      (n) => [{ 'x-json-jmespath': nest('not_null(', '@ == @ && to_string(@)', ')', 29) }, table(n)],
    ],
    'levels of embedded JSON': [1024, (n) => [where({ a: { $asJson: { z: null } } }), { a: nest('[', '1', ']', n) }]],
  };
  for (const [name, [limit, message]] of Object.entries(messages)) {
    test(name, async () =>
      assert.deepEqual([await outcome(...message(limit)), await outcome(...message(limit + 1))], ['match', 'fault']),
    );
  }

  test('levels of an audience', async () => {
    const send = (levels) => {
      const headers = { 'x-json-audience': nest('{"$not":', '{"destination":""}', '}', levels - 1) };
      return outcome(where([]), '{}', { headers }, { 'x-json-audiences': true });
    };
    assert.deepEqual([await send(64), await send(66)], ['match', 'miss']);
  });

  test('the work of one binding', async () => {
    const send = (length) => outcome(where({ s: { $regex: 'a[ab]{30}[cd]|x' } }), { s: `${noise(length)}x` });
    // The first is the longest that release 0.1.0 judges.
    assert.deepEqual([await send(3_378_000), await send(16_000_000)], ['match', 'fault']);
  });

  for (const { name, args, message, expect } of costly) {
    test(name, async () => {
      const { client } = on;
      const [exchange, queue] = [await client.exchange(), await client.queue()];
      const faults = await client.subscribe(exchange, { 'x-json-faults': true });
      const refused = await client.refusal((channel) => channel.bindQueue(queue, exchange, '', args));
      if (!refused) await client.publish(exchange, ...message());
      const count = async (name) => (await client.channel.deleteQueue(name)).messageCount;
      assert.deepEqual(
        [Boolean(refused), await count(queue), await count(faults)],
        [expect === 'refused', 0, Number(expect === 'fault')],
      );
    });
  }
});
