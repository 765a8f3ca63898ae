import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { zeros } from '../../harness/costly.js';
import { pluginMemory, residentMegabytes } from '../../harness/memory.js';
import { BOUNDED, eventually, inParallel, range, useBroker, where, withClient } from '../support.js';

describe('memory', BOUNDED, () => {
  const on = useBroker({ flags: '+S 8:8 +SDcpu 8:8 +sbwt none +sbwtdcpu none +sbwtdio none' });

  test('is back where it began after 10,000 binds and unbinds, and after deleting the exchange', async (t) => {
    const { broker, client } = on;
    // The inet driver's buffers come from the same allocator, and vary by this much.
    const NOISE = 200_000;
    const returnsTo = (start) =>
      eventually(async () => {
        const now = await pluginMemory(broker);
        assert.deepEqual([now.processes, now.rows], [start.processes, start.rows]);
        assert.ok(now.native < start.native + NOISE && now.heaps < start.heaps + NOISE, JSON.stringify([start, now]));
        t.diagnostic(`native bytes: ${start.native} before, ${now.native} after`);
      });
    const args = (n) =>
      [
        where({ [`k${n}`]: { $gt: n, $regex: `^a${n}` } }),
        { 'x-json-cel': `h${n} == 1` },
        { 'x-json-faults': true },
        where({ a: { $in: [n, `${n}`] } }),
      ][n % 4];
    const queue = await client.queue();
    const bare = await pluginMemory(broker);
    const exchange = await client.exchange();
    await client.subscribe(exchange, where({ stays: true }));
    const bound = await pluginMemory(broker);

    await inParallel(client, 10_000, async (channel, n) => {
      await channel.bindQueue(queue, exchange, `${n}`, args(n));
      await channel.unbindQueue(queue, exchange, `${n}`, args(n));
    });
    await returnsTo(bound);

    await inParallel(client, 2000, (channel, n) => channel.bindQueue(queue, exchange, `${n}`, args(n)));
    assert.ok((await pluginMemory(broker)).native > bound.native + 5 * NOISE, 'the figure does not see the index');
    await client.channel.deleteExchange(exchange);
    await returnsTo(bare);
  });

  const BYTES = 16_000_000;
  const binary = (marker) =>
    Buffer.concat([
      Buffer.of(marker),
      Buffer.from((BYTES - 5).toString(16).padStart(8, '0'), 'hex'),
      Buffer.alloc(BYTES - 5),
    ]);
  for (const [format, make, options] of [
    ['JSON', () => Buffer.from(zeros(BYTES / 2)), {}],
    ['gzip', () => gzipSync(zeros(BYTES / 2)), { contentEncoding: 'gzip' }],
    ['MessagePack', () => binary(0xdd), { contentType: 'application/msgpack' }],
    ['CBOR', () => binary(0x9a), { contentType: 'application/cbor' }],
  ]) {
    test(`stays under 1,500 MB while eight publishers send 16 MB of zeros as ${format}, and falls again`, async (t) => {
      const { broker, client } = on;
      const [exchange, body] = [await client.exchange(), make()];
      const queue = await client.subscribe(exchange, where({ 7: 0 }), { 'x-message-ttl': 0 });
      writeFileSync(`/proc/${broker.pid}/clear_refs`, '5');
      const send = async (publisher) =>
        assert.deepEqual(
          [await publisher.routes(exchange, body, options), await publisher.routes(exchange, body, options)],
          [true, true],
        );
      await Promise.all(range(8).map(() => withClient(broker, send)));
      const peak = residentMegabytes(broker, 'VmHWM');
      assert.ok(peak < 1500, `${peak} MB`);
      await client.channel.deleteQueue(queue);
      await eventually(
        () => assert.ok(residentMegabytes(broker) < peak * 0.6, `${residentMegabytes(broker)} MB`),
        60_000,
      );
      t.diagnostic(`${peak.toFixed()} MB at the peak, ${residentMegabytes(broker).toFixed()} MB afterwards`);
    });
  }
});
