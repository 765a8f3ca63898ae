// Each way in, and each way to ask.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { closeSync, openSync, writeSync } from 'node:fs';
import { connect } from 'node:net';
import mqtt from 'mqtt';
import rhea from 'rhea';
import { inParallel, where } from '../harness/client.js';
import { JSON_FILTER, run, scratchFolder } from '../harness/process.js';
import { cpu, elapsed, figure, median, onBroker, range, ratio, table } from './measure.js';
import { Tenants, orders } from './tenants.js';

/** @typedef {(exchange: string, key: string, body: Buffer) => void} Send */

/** @param {import('../harness/broker.js').Broker} broker @param {import('amqplib').Channel} channel @returns {Promise<[Record<string, Send>, () => void]>} */
async function senders({ ports }, channel) {
  const device = await mqtt.connectAsync(`mqtt://guest:guest@127.0.0.1:${ports.mqtt}`, {
    protocolVersion: 5,
    reconnectPeriod: 0,
  });
  const stomp = connect(ports.stomp, '127.0.0.1').setNoDelay();
  stomp.write('CONNECT\nlogin:guest\npasscode:guest\n\n\0');
  await once(stomp, 'data');
  const link = rhea
    .create_container()
    .connect({ host: '127.0.0.1', port: ports.amqp, username: 'guest', password: 'guest', reconnect: false });
  const sender = link
    .on('disconnected', () => {})
    .open_sender({ target: { address: /** @type {any} */ (null) }, snd_settle_mode: 1 });
  await once(sender, 'sendable');
  return [
    {
      'AMQP 0-9-1': (exchange, key, body) => channel.publish(exchange, key, body),
      'AMQP 1.0': (exchange, key, body) =>
        sender.send({ to: `/exchanges/${exchange}/${key}`, body: rhea.message.data_section(body) }),
      'MQTT 5, through `amq.topic`': (_, key, body) => device.publish(key, body),
      STOMP: (exchange, key, body) => stomp.write(`SEND\ndestination:/exchange/${exchange}/${key}\n\n${body}\0`),
    },
    () => [device.end(true), stomp.destroy(), link.close()],
  ];
}

export const protocols = () =>
  onBroker(['rabbitmq_mqtt', 'rabbitmq_stomp'], async (broker, client) => {
    const tenants = await new Tenants(client).listen();
    const exchanges = [await tenants.exchange('direct', 1000), await tenants.exchange('json', 1000)];
    const [ways, close] = await senders(broker, await client.connection.createChannel());
    const rows = [];
    for (const [protocol, send] of Object.entries(ways)) {
      for (const [size, bytes] of Object.entries({ '1 KB': 1000, '10 KB': 10_000 })) {
        const [COUNT, body] = [3000, orders(bytes)];
        const samples = exchanges.map(() => /** @type {number[]} */ ([]));
        for (const turn of range(18)) {
          const exchange = exchanges[turn % 2];
          await client.channel.bindExchange(exchange.name, 'amq.topic', '#');
          samples[turn % 2].push((await cpu(broker, () => tenants.send(exchange, body, COUNT, 100, send))) / COUNT);
          await client.channel.unbindExchange(exchange.name, 'amq.topic', '#');
        }
        rows.push([protocol, size, ...samples.map((one) => figure(median(one))), ratio(samples[1], samples[0])]);
      }
    }
    close();

    const wide = [await client.exchange({}, 'direct'), await client.exchange()];
    await inParallel(client, 1000, async (channel, n) => {
      await channel.assertQueue(`wide${n}`, { exclusive: true, arguments: { 'x-max-length': 1 } });
      for (const exchange of wide)
        await channel.bindQueue(`wide${n}`, exchange, '', where({ tenant: 't00001', id: { $ne: n } }));
    });
    const samples = wide.map(() => /** @type {number[]} */ ([]));
    for (const turn of range(18)) {
      samples[turn % 2].push(
        (await cpu(broker, () =>
          Promise.all(range(20).map(async () => assert.ok(await client.routes(wide[turn % 2], orders(1000)(1))))),
        )) / 20,
      );
    }
    rows.push([
      'AMQP 0-9-1, to 1,000 queues',
      '1 KB',
      ...samples.map((one) => figure(median(one))),
      ratio(samples[1], samples[0]),
    ]);
    return table(['Protocol', 'Body', '`direct`', '`json`', '`json` over `direct`'], rows);
  });

export const questions = () =>
  onBroker(['rabbitmq_management', 'rabbitmq_prometheus'], async (broker, client) => {
    const tenants = await new Tenants(client).listen();
    const rows = [];
    for (const bindings of [100, 1000, 10_000]) {
      const { name } = await tenants.exchange('json', bindings);
      const explain = (/** @type {number} */ bytes) => async () =>
        assert.equal(
          (await broker.api('POST', `json-exchange/%2F/${name}/explain`, { payload: String(orders(bytes)(7)) })).body
            .matched,
          1,
        );
      const list = async () =>
        assert.equal((await broker.api('GET', `json-exchange/%2F/${name}/bindings`)).body.length, bindings);
      const page = async () =>
        assert.ok(
          (await broker.api('GET', `json-exchange/%2F/${name}/bindings?page=1&page_size=25&search=T0001`)).body.items
            .length,
        );
      const scrape = async () =>
        assert.match(
          await (await fetch(`http://127.0.0.1:${broker.ports.prometheus}/metrics`)).text(),
          /rabbitmq_json_exchange_bindings/,
        );
      const row = [figure(bindings)];
      for (const question of [explain(1000), explain(1_000_000), list, page, scrape]) {
        const times = [];
        for (let round = 0; round < 5; round++) times.push(await elapsed(question));
        row.push(`${figure(median(times))} ms`);
      }
      rows.push(row);
    }
    return table(
      [
        'Bindings',
        'Explain 1 KB',
        'Explain 1 MB',
        'List',
        'Search, one page',
        "Scrape, the broker's own metrics included",
      ],
      rows,
    );
  });

export async function command() {
  const folder = scratchFolder();
  const peak =
    'import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)';
  const rows = [];
  for (const [megabytes, bytes] of [
    [10, 1000],
    [100, 1000],
    [100, 100],
  ]) {
    const [file, body] = [`${folder.path}/orders.ndjson`, orders(bytes)];
    const descriptor = openSync(file, 'w');
    for (let written = 0; written < megabytes * 1e6;)
      written += writeSync(
        descriptor,
        range(100)
          .map((n) => `${body(n)}\n`)
          .join(''),
      );
    closeSync(descriptor);
    const ours = [JSON_FILTER, '{"tenant":"t00017","order.status":"paid"}', file];
    const contenders = [ours, ['jq', '-c', 'select(.tenant == "t00017" and .order.status == "paid")', file]];
    const [times, counts] = [contenders.map(() => /** @type {number[]} */ ([])), new Set()];
    for (const turn of range(10))
      times[turn % 2].push(
        await elapsed(async () => counts.add((await run(contenders[turn % 2])).stdout.split('\n').length)),
      );
    assert.equal(counts.size, 1, 'jq is missing, or selected other lines');
    const kibibytes = Number((await run(['python3', '-c', peak, ...ours])).stderr);
    rows.push([
      `${megabytes} MB`,
      `${bytes} B`,
      ...times.map((one) => `${figure(median(one))} ms`),
      ratio(times[1], times[0]),
      `${figure(kibibytes / 1024)} MiB`,
    ]);
  }
  folder.remove();
  return table(['File', 'Line', '`json-filter`', '`jq`', 'Times `jq`', 'Peak memory, at most'], rows);
}
