// What one tenant binds or publishes is counted, bounded and ended. `make bench` times the same.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { after, describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import rhea from 'rhea';
import { Abuser, abuses } from '../harness/hostile.js';
import { pluginMemory, residentMegabytes } from '../harness/memory.js';
import {
  BOUNDED,
  PLUGIN,
  assertNoCrash,
  atLeast,
  eventually,
  range,
  usage,
  useBroker,
  where,
  withClient,
} from './support.js';

const listing = async (broker, exchange) =>
  JSON.parse(await broker.ctl('list_json_bindings', exchange, '--formatter', 'json'));

describe('long work', BOUNDED, () => {
  const on = useBroker();
  after(() => assertNoCrash(on.broker));
  const jobsAre = (count) => eventually(async () => assert.equal((await usage(on.broker)).jobs, count));

  /** Eight messages that would take hours. */
  async function endless() {
    const { bindings, ...rest } = abuses['endless JMESPath on every core'];
    const distinct = (n) => ({ 'x-json-jmespath': bindings()[0]['x-json-jmespath'].padEnd(400 + n) });
    const abuser = await Abuser.start(on.broker, { ...rest, bindings: () => range(300).map(distinct), binders: 4 });
    await abuser.bind();
    const published = abuser.publish();
    await jobsAre(8);
    return { abuser, published };
  }

  test('leaves the VM and other exchanges free, and ends with its exchange', async () => {
    const { client, broker } = on;
    const { abuser, published } = await endless();
    const exchange = await client.exchange();
    await client.subscribe(exchange, where({ a: 1 }));
    assert.ok(await client.routes(exchange, { a: 1, padding: 'x'.repeat(1_000_000) }));
    // The last but one is that of the dirty CPU schedulers.
    const tasks = 'lists:nth(2, lists:reverse(erlang:statistics(active_tasks_all)))';
    assert.equal(await broker.eval(`lists:min([begin timer:sleep(10), ${tasks} end || _ <- lists:seq(1, 20)])`), '0');
    assert.equal((await usage(broker)).jobs, 8);
    await client.channel.deleteExchange(abuser.exchange);
    await published;
    await jobsAre(0);
    await abuser.close();
  });

  test('ends with its connection', async () => {
    const { abuser } = await endless();
    for (const { connection } of abuser.publishers) connection.connection.stream.destroy(new Error('gone'));
    await jobsAre(0);
    await abuser.close();
  });

  test('ends with a connection that began to close and then went', async () => {
    const { abuser } = await endless();
    abuser.publishers.forEach((client) => client.close());
    // Past the second after which a channel first asks whether its client is there.
    await sleep(1500);
    await jobsAre(8);
    for (const { connection } of abuser.publishers) connection.connection.stream.destroy(new Error('gone'));
    await jobsAre(0);
    await abuser.close();
  });

  test('ends with its AMQP 1.0 connection', { skip: !atLeast('4.0') }, async () => {
    const { abuser } = await endless();
    const options = {
      host: '127.0.0.1',
      port: on.broker.ports.amqp,
      username: 'guest',
      password: 'guest',
      reconnect: false,
    };
    const connection = rhea
      .create_container()
      .connect(options)
      .on('disconnected', () => {});
    const sender = connection.open_sender(`/exchanges/${abuser.exchange}/key`);
    sender.once('sendable', () => sender.send({ body: rhea.message.data_section(Buffer.from('1')) }));
    await jobsAre(9);
    connection.socket.destroy(new Error('gone'));
    await jobsAre(8);
    await abuser.close();
  });

  test('ends when the plugin is disabled, and confirms nothing', async () => {
    const { abuser } = await endless();
    const second = abuser.publishers[0].publish(abuser.exchange, '1').then(
      () => 'confirmed',
      () => 'refused',
    );
    await on.broker.plugins('disable', PLUGIN);
    assert.equal(await second, 'refused');
    await on.broker.plugins('enable', PLUGIN);
    await jobsAre(0);
    await abuser.close();
  });
});

describe('memory and compiling', BOUNDED, () => {
  const on = useBroker();
  after(() => assertNoCrash(on.broker));

  async function abusing(name, check) {
    const abuser = await Abuser.start(on.broker, abuses[name]);
    await abuser.bind();
    await check(abuser);
    await abuser.close();
  }

  test('searches by thousands of regexes take little memory', () =>
    abusing('3,600 regexes on noise', async (abuser) => {
      const before = residentMegabytes(on.broker);
      await abuser.publish();
      assert.ok(residentMegabytes(on.broker) - before < 100);
    }));

  test('a filter is compiled once, and a regex is kept once', async () => {
    const before = await usage(on.broker);
    await abusing('200 binds of one Unicode regex', async (abuser) => {
      await abuser.bind();
      await on.client.subscribe(await on.client.exchange(), abuser.bindings[0]);
      const { compiled, filterBytes } = await usage(on.broker);
      assert.equal(compiled - before.compiled, 200);
      assert.ok(filterBytes - before.filterBytes < 3_000_000);
    });
  });

  for (const name of [
    '100 channels bind Unicode regexes',
    '20 filters of 450 wide clauses',
    '30,000 ids, 3,000 bound',
  ]) {
    test(`${name}: the estimate of memory is within a quarter of what the VM has given`, async () => {
      const sizes = async () => [(await pluginMemory(on.broker)).native, (await usage(on.broker)).filterBytes];
      let bound;
      await abusing(name, async () => void (bound = await sizes()));
      const [given, estimate] = (await sizes()).map((left, n) => bound[n] - left);
      assert.ok(Math.abs(estimate - given) < given / 4, `${estimate} for ${given}`);
    });
  }

  for (const name of ['500 words with boundaries on 40 KB', '7.5 million tenants, 200 bound']) {
    test(`${name}: each binding matches`, () =>
      abusing(name, async (abuser) => {
        await abuser.publish();
        assert.ok((await listing(on.broker, abuser.exchange)).every((row) => row.matches === 1 && row.errors === 0));
        assert.deepEqual([await abuser.delivered(), (await usage(on.broker)).reservedBytes], [1, 0]);
      }));
  }
});

describe('json_exchange.max_filter_memory', BOUNDED, () => {
  const config = 'json_exchange.max_filter_memory = 4MB';
  const on = useBroker({ config });
  const large = (n) => ({ ...where({ s: { $regex: `\\w{50}${n}` } }), z: 1, a: 2 });

  test('refuses new binds, but not repeated ones, and never those of a boot', async () => {
    const { broker, client } = on;
    const [exchange, queue] = [await client.exchange(), await client.queue()];
    const bind = (n) => client.refusal((channel) => channel.bindQueue(queue, exchange, '', large(n)));
    let bound = 0;
    let refusal;
    while (!(refusal = await bind(bound))) assert.ok(++bound < 10);
    assert.match(refusal, /4194304 bytes of json_exchange\.max_filter_memory/);
    const { compiled } = await usage(broker);
    assert.deepEqual([await bind(0), await bind(bound)], [undefined, refusal]);
    assert.equal((await usage(broker)).compiled, compiled);
    await client.channel.unbindQueue(queue, exchange, '', large(0));
    await eventually(async () => assert.equal(await bind(bound), undefined));

    const bindings = range(10).map((n) => ({
      ...{ vhost: '/', source: exchange, destination: queue, destination_type: 'queue', routing_key: '' },
      arguments: large(100 + n),
    }));
    writeFileSync(broker.file('definitions.json'), JSON.stringify({ bindings }));
    broker.configure(`${config}\nload_definitions = ${broker.file('definitions.json')}`);
    await broker.restart();
    await withClient(broker, async (again) => {
      for (const n of [1, bound, 109]) assert.ok(await again.routes(exchange, { s: 'é'.repeat(50) + n }));
    });
    assert.equal((await listing(broker, exchange)).length, bound + 10);
  });
});

describe('the cost of a binding', BOUNDED, () => {
  const on = useBroker({ plugins: [PLUGIN, 'rabbitmq_management'] });
  const body = { tenant: 1, text: `${'x'.repeat(4_000_000)}y` };

  async function scene() {
    const { client } = on;
    const exchange = await client.exchange();
    const cheap = await client.subscribe(exchange, where({ tenant: 1 }));
    const costly = await client.subscribe(exchange, where({ tenant: 1, text: { $regex: '[yz]' } }));
    const faults = await client.subscribe(exchange, { 'x-json-faults': true });
    const question = { payload: JSON.stringify(body), destination: costly };
    const explain = async () =>
      (await on.broker.api('POST', `json-exchange/%2F/${exchange}/explain`, question)).body.bindings[0];
    return { exchange, cheap, costly, faults, explain };
  }

  test('is listed, explained and logged', async () => {
    const { broker, client } = on;
    const { exchange, costly, explain } = await scene();
    await client.publish(exchange, body);
    assert.ok(Math.abs((await explain()).work_us - 12_000) < 10);
    const rows = await listing(broker, exchange);
    assert.deepEqual((await broker.api('GET', `json-exchange/%2F/${exchange}/bindings`)).body, rows);
    assert.equal(rows[0].destination, costly);
    assert.ok(Math.abs(rows[0].work_us - 12_000) < 100 && rows[1].work_us < 100);
    assert.match(await broker.ctl('list_json_bindings', exchange), /errors\s+filter\s+work_us/);
    assert.match(await broker.logged(), new RegExp(`queue '${costly}' .*is costly: 1[12] ms of work`));
  });

  test('is capped by the lower of a policy and an operator policy', async () => {
    const { broker, client } = on;
    const { exchange, cheap, costly, faults, explain } = await scene();
    const set = (kind, limit) =>
      broker.ctl(kind, 'cap', `^${exchange}$`, JSON.stringify({ 'json-work-limit': limit }), '--apply-to', 'exchanges');
    async function reached() {
      await client.publish(exchange, body);
      const counts = [];
      for (const queue of [cheap, costly, faults]) counts.push((await client.channel.purgeQueue(queue)).messageCount);
      return [...counts, (await explain()).verdict];
    }
    for (const wrong of [0, 1001, 1.5, '5']) await assert.rejects(set('set_policy', wrong), /from 1 to 1000/);
    await set('set_policy', 10);
    assert.deepEqual(await reached(), [1, 0, 1, 'unknown']);
    await set('set_policy', 20);
    assert.deepEqual(await reached(), [1, 1, 0, 'match']);
    await set('set_operator_policy', 10);
    assert.deepEqual(await reached(), [1, 0, 1, 'unknown']);
  });
});
