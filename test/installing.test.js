import assert from 'node:assert/strict';
import { readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { describe, test } from 'node:test';
import { run } from '../harness/process.js';
import { BOUNDED, PLUGIN, atLeast, eventually, useBroker, where, withClient } from './support.js';

describe('installing, moving definitions and removing', BOUNDED, () => {
  const on = useBroker({ plugins: [] });
  const declare = () => withClient(on.broker, (client) => client.exchange({}, 'json', 'events'));
  const routed = () =>
    withClient(on.broker, async (client) => {
      for (const body of [{ a: null }, { a: 1, b: 1.5 }, { a: 1 }])
        await client.publish('events', body, { headers: { n: 1 } });
      return client.drain('picked');
    });
  const EXPECTED = ['{"a":null}', '{"a":1,"b":1.5}'];

  test('an archive for another platform is not enabled, and the error names both', async () => {
    const { broker } = on;
    const archive = broker.file(
      `plugins/${readdirSync(broker.file('plugins')).find((name) => name.startsWith(PLUGIN))}`,
    );
    const original = readFileSync(archive);
    const rebuild = `
import os, re, sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as source, zipfile.ZipFile(sys.argv[2], "w") as target:
    for name in source.namelist():
        data = source.read(name)
        if name.endswith(".so"): data = data[:18] + bytes([243, 0]) + data[20:]
        if name.endswith(".app"): data = re.sub(rb'platform,"[^"]*"', b'platform,"linux-riscv64"', data)
        target.writestr(re.sub("[+][^/]*", "+linux.riscv64", name), data)
os.remove(sys.argv[1])`;
    const foreign = archive.replace(/\+[^/]*$/, '+linux.riscv64.ez');
    assert.equal((await run(['python3', '-c', rebuild, archive, foreign])).code, 0);
    const { code, stdout, stderr } = await broker.attempt('rabbitmq-plugins', 'enable', PLUGIN);
    // From 4.3 the command takes any failure for a node that is down.
    assert.ok(code !== 0 || atLeast('4.3'));
    assert.match(
      atLeast('4.3') ? broker.log : stdout + stderr,
      /cannot load its native library. The archive was built for linux-riscv64, and this node is \w+-.*Failed to load NIF/,
    );
    await assert.rejects(declare());

    await broker.plugins('disable', PLUGIN);
    rmSync(foreign);
    writeFileSync(archive, original);
  });

  test('enabling at run time, and then Prometheus and the management plugin', async () => {
    const { broker, client } = on;
    await broker.plugins('enable', PLUGIN);
    await declare();
    await client.queue({}, 'picked');
    for (const args of [
      where({ a: null }),
      { 'x-json-filters': [{ b: { $in: [1.5, 'x'] } }], 'x-json-cel': 'n == 1' },
    ]) {
      await client.channel.bindQueue('picked', 'events', '', args);
    }
    assert.deepEqual(await routed(), EXPECTED);

    await broker.plugins('enable', 'rabbitmq_prometheus', 'rabbitmq_management');
    assert.equal((await broker.api('POST', 'json-exchange/%2F/events/explain', { payload: '{}' })).body.matched, 1);
    const metrics = async () => (await fetch(`http://127.0.0.1:${broker.ports.prometheus}/metrics`)).text();
    await eventually(async () => assert.match(await metrics(), /rabbitmq_json_exchange_routed_messages_total.* 2\n/));
  });

  test('exported definitions can be imported', async () => {
    const { broker, client } = on;
    await broker.ctl('export_definitions', broker.file('definitions.json'));
    await client.channel.deleteExchange('events');
    await broker.ctl('import_definitions', broker.file('definitions.json'));
    await eventually(async () => assert.deepEqual(await routed(), EXPECTED));
  });

  test('and imported at boot, even with a custom filter whose plugin is missing', async () => {
    const { broker, client } = on;
    const definitions = JSON.parse(readFileSync(broker.file('definitions.json'), 'utf8'));
    definitions.bindings.push({ ...definitions.bindings[0], arguments: { 'x-json-custom': '{"name":"absent"}' } });
    writeFileSync(broker.file('definitions.json'), JSON.stringify(definitions));
    await client.channel.deleteExchange('events');
    broker.configure(
      `${atLeast('3.13') ? 'definitions.import_backend = local_filesystem\ndefinitions.local.path' : 'load_definitions'} = ${broker.file('definitions.json')}`,
    );
    await broker.restart();
    assert.deepEqual(await routed(), EXPECTED);
    assert.equal((await broker.api('GET', 'json-exchange/%2F/events/bindings')).body.length, 3);
  });

  test('disabled and enabled again, it comes back beside those two plugins', async () => {
    const { broker } = on;
    await broker.plugins('disable', PLUGIN);
    const scrape = () => fetch(`http://127.0.0.1:${broker.ports.prometheus}/metrics`);
    assert.equal((await scrape()).status, 200);
    await broker.plugins('enable', PLUGIN);
    assert.deepEqual(await routed(), EXPECTED);
    await eventually(async () =>
      assert.match(await (await scrape()).text(), /rabbitmq_json_exchange_routed_messages_total.* 2\n/),
    );
    await eventually(async () =>
      assert.equal((await broker.api('GET', 'json-exchange/%2F/events/bindings')).status, 200),
    );
  });

  test('removed by the steps of the manual, it leaves a broker that boots', async () => {
    const { broker, client } = on;
    await client.channel.deleteExchange('events');
    await client.channel.bindQueue('picked', await client.exchange({}, 'fanout', 'events'), '');
    broker.configure('');
    await broker.plugins('disable', PLUGIN);
    await run(['sh', '-c', 'rm "$0"/*.ez', broker.file('plugins')]);
    await broker.restart();
    assert.equal((await routed()).length, 3);
  });
});
