// What one publisher's huge or hostile messages cost the others.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { inParallel, where } from '../harness/client.js';
import { costly, noise, zeros } from '../harness/costly.js';
import { elapsed, figure, median, onBroker, quantile, range, ratio, table } from './measure.js';
import { Tenants, orders } from './tenants.js';

export const isolation = () =>
  onBroker([], async (broker, client) => {
    const tenants = await new Tenants(client).listen();
    const exchanges = [await tenants.exchange('direct', 1000), await tenants.exchange('json', 1000)];
    const contenders = exchanges.map((exchange) => ({ exchange, p99: /** @type {number[]} */ ([]) }));
    const body = orders(1000);
    for (const { exchange, p99 } of range(7).flatMap(() => contenders)) {
      const flood = spawn(
        process.execPath,
        [fileURLToPath(new URL('flood.js', import.meta.url)), broker.url, exchange.name],
        { stdio: ['pipe', 'pipe', 'inherit'] },
      );
      await once(flood.stdout, 'data');
      const latencies = [];
      for (const end = Date.now() + 2000; Date.now() < end; await sleep(1))
        latencies.push(await elapsed(() => tenants.send(exchange, body, 1, 1)));
      p99.push(quantile(latencies, 0.99));
      flood.stdin.end();
      await once(flood, 'close');
    }
    const [direct, json] = contenders.map(({ p99 }) => p99);
    return table(
      ['`direct`', '`json`', '`json` over `direct`'],
      [[`${figure(median(direct))} ms`, `${figure(median(json))} ms`, ratio(json, direct)]],
    );
  });

export const limits = () =>
  onBroker([], async (_, client) => {
    const rows = [];
    for (const { name, args, message, expect } of costly) {
      const [exchange, queue, parts] = [await client.exchange(), await client.queue(), message()];
      let refused;
      const binding = await elapsed(
        async () => (refused = await client.refusal((channel) => channel.bindQueue(queue, exchange, '', args))),
      );
      assert.equal(Boolean(refused), expect === 'refused');
      const routing = refused
        ? binding
        : await elapsed(async () => assert.equal(await client.routes(exchange, ...parts), false));
      rows.push([name.replace(/\S*[$[!]\S*/g, '`$&`'), expect, `${figure(routing)} ms`]);
    }
    const [exchange, queue] = [await client.exchange({ 'x-json-audiences': true }), await client.queue()];
    await inParallel(client, 10_000, (channel, n) =>
      channel.bindQueue(queue, exchange, `${n}`, { ...where({ a: { $ne: n + 1 } }), 'x-json-labels': { n } }),
    );
    const audience = JSON.stringify({ $or: range(3000).map((n) => ({ 'labels.n': -n - 1 })) });
    const time = await elapsed(async () =>
      assert.equal(await client.routes(exchange, {}, { headers: { 'x-json-audience': audience } }), false),
    );
    return table(
      ['Input', 'Ends as', 'After'],
      [...rows, ['an audience of 3,000 tests on 10,000 bindings', 'miss', `${figure(time)} ms`]],
    );
  });

/** @typedef {[body: unknown, options?: import('amqplib').Options.Publish]} Message */
/** @param {string} item @param {number} size */
const list = (item, size) => `{"a":[${`${item},`.repeat(size / (item.length + 1))}0]}`;
/** @param {number} marker @param {string} item  in hex @param {number} size */
const binaryList = (marker, item, size) => {
  const count = Math.floor((2 * size) / item.length);
  return Buffer.from(marker.toString(16) + count.toString(16).padStart(8, '0') + item.repeat(count), 'hex');
};

/** The bindings' arguments, and a message of about a given size. @type {Record<string, [object[], (size: number) => Message]>} */
const DENSE = {
  zeros: [[where({ b: 1 })], (size) => [list('0', size)]],
  'long floats': [[where({ b: 1 })], (size) => [list('1.2345678901234567890123e-300', size)]],
  escapes: [[where({ b: 1 })], (size) => [list('"\\n\\u00e9"', size)]],
  brackets: [[where({ b: 1 })], (size) => [list('[{}]', size)]],
  exponents: [[where({ b: 1 })], (size) => [list('1e1', size)]],
  'stray bytes': [[where({ b: 1 })], (size) => [Buffer.from(`"${'\xff'.repeat(size)}"`, 'latin1')]],
  'numbers to repair': [[where({ a: 1 })], (size) => [list('1e999', size)]],
  gzip: [[where({ b: 1 })], (size) => [gzipSync(zeros(size)), { contentEncoding: 'gzip' }]],
  'empty gzip members': [
    [where({ b: 1 })],
    (size) => [Buffer.concat(Array(Math.ceil(size / 20)).fill(gzipSync(''))), { contentEncoding: 'gzip' }],
  ],
  'MessagePack with integer keys': [
    [where({ b: 1 })],
    (size) => [binaryList(0xdd, '810101', size), { contentType: 'application/msgpack' }],
  ],
  CBOR: [[where({ b: 1 })], (size) => [binaryList(0x9a, '00', size), { contentType: 'application/cbor' }]],
  'filters through an array': [range(100).map((n) => where({ 'a.b': n + 1 })), (size) => [list('{"b":0}', size)]],
  'ranges inside elements': [
    range(100).map((n) => where({ a: { $elemMatch: { $gt: n } } })),
    (size) => [list('0', size)],
  ],
  casts: [
    [where({ a: { $asTime: { $gt: '2030-01-01T00:00:00Z' } } })],
    (size) => [list('"2026-05-01T10:00:00Z"', size)],
  ],
  'embedded JSON': [[where({ a: { $asJson: { b: 1 } } })], (size) => [list('"{}"', size)]],
  '1,000 paths on a wide object': [
    range(1000).map((n) => where({ [`k${n}`]: 1 })),
    (size) => [Object.fromEntries(range(Math.ceil(size / 10)).map((n) => [`k${n}`, 0]))],
  ],
  '1,000 regexes': [
    range(1000).map((n) => where({ s: { $regex: `[cd]${n}` } })),
    (size) => [{ s: 'a'.repeat(size / 20) }],
  ],
  'a regex without a DFA': [[where({ s: { $regex: 'a[ab]{30}[cd]' } })], (size) => [{ s: noise(size) }]],
  JMESPath: [[{ 'x-json-jmespath': "to_string(sort(a)) == ''" }], (size) => [list('1.5', size / 10)]],
  'headers and CEL': [
    [{ 'x-json-cel': 'size(headers) == 0' }],
    (size) => [
      '{}',
      { headers: Object.fromEntries(range(Math.min(5000, Math.ceil(size / 10))).map((n) => [`h${n}`, n])) },
    ],
  ],
  'an audience': [
    [where([])],
    (size) => [
      '{}',
      {
        headers: {
          'x-json-audience': JSON.stringify({
            $or: range(Math.min(3000, Math.ceil(size / 15))).map((n) => ({ labels: n })),
          }),
        },
      },
    ],
  ],
  'fan-out to 1,000': [range(1000).map((n) => where({ a: { $ne: n + 1 } })), (size) => [list('0', size / 100)]],
};

/** Traces the NIF inside the broker, on bodies of growing size until well past the move to a job. */
export const schedulers = () =>
  onBroker([], async (broker, client) => {
    const REPEATS = 3;
    await broker.eval(`
      Loop = fun Loop(Started, Times) -> receive
               {trace_ts, _, call, _, At} -> Loop(At, Times);
               {trace_ts, _, return_from, _, _, At} -> Loop(Started, [(At - Started) div 1000 | Times]);
               {take, From} -> From ! {times, lists:reverse(Times)}, Loop(0, [])
             end end,
      register(stopwatch, spawn(fun() -> Loop(0, []) end)),
      erlang:trace(all, true, [call, arity, monotonic_timestamp, {tracer, whereis(stopwatch)}]),
      erlang:trace_pattern({rabbit_json_nif, route, 4}, [{'_', [], [{return_trace}]}], [global])`);
    const rows = [];
    for (const [name, [bindings, message]] of Object.entries(DENSE)) {
      const [exchange, queue] = [
        await client.exchange({ 'x-json-audiences': true }),
        await client.queue({ 'x-message-ttl': 0 }),
      ];
      await inParallel(client, bindings.length, (channel, n) =>
        channel.bindQueue(queue, exchange, `${n}`, bindings[n]),
      );
      const sizes = range(38).map((step) => Math.round(200 * 1.25 ** step));
      for (const size of sizes)
        for (const parts of Array(REPEATS).fill(message(size))) await client.publish(exchange, parts[0], parts[1]);
      /** @type {number[]} */
      const times = JSON.parse(
        await broker
          .eval('stopwatch ! {take, self()}, receive {times, Times} -> rabbit_json:encode(Times) end')
          .then((text) => text.replace(/[<>"\s]/g, '')),
      );
      assert.equal(times.length, sizes.length * REPEATS);
      // The best of each message's repeats, as the system may preempt any one call.
      rows.push([
        name,
        `${Math.max(...sizes.map((_, n) => Math.min(...times.slice(n * REPEATS, (n + 1) * REPEATS))))} µs`,
      ]);
    }
    return table(['Input', 'Longest call on a normal scheduler'], rows);
  });
