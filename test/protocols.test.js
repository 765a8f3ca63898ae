// Every way into a json exchange, and every kind of place that it can lead to.

import assert from 'node:assert/strict';
import { once } from 'node:events';
import { after, describe, test } from 'node:test';
import { promisify } from 'node:util';
import { gzipSync } from 'node:zlib';
import mqtt from 'mqtt';
import rhea from 'rhea';
import stompit from 'stompit';
import { ROOT, run, tool } from '../harness/process.js';
import { BOUNDED, PLUGIN, atLeast, eventually, useBroker, where, withClient } from './support.js';

const [YES, NO] = ['{"wanted":true}', '{"wanted":false}'];
const plugins = [PLUGIN, 'rabbitmq_mqtt', 'rabbitmq_stomp', 'rabbitmq_shovel', 'rabbitmq_federation'];

describe('protocols', BOUNDED, () => {
  const on = useBroker({ plugins });
  after(() => assert.doesNotMatch(on.broker.log, /routing crashed/));

  async function wanted(more = {}, queueArgs = {}) {
    const exchange = await on.client.exchange();
    const queue = await on.client.subscribe(exchange, where({ wanted: true, ...more }), queueArgs);
    const received = [];
    await on.client.channel.prefetch(100);
    await on.client.channel.consume(queue, (message) => received.push(String(message.content)));
    return {
      exchange,
      received,
      arrives: (expected = [YES]) => eventually(() => assert.deepEqual(received, expected), 30_000),
    };
  }

  for (const type of ['classic', 'quorum', 'stream']) {
    test(`to a ${type} queue`, async () => {
      const { exchange, arrives } = await wanted({}, { 'x-queue-type': type });
      for (const body of [NO, YES]) await on.client.publish(exchange, body);
      await arrives();
    });
  }

  test('from a topic exchange, through two json exchanges in a cycle, to a direct one', async () => {
    const { client } = on;
    const [first, second, last] = [
      await client.exchange(),
      await client.exchange(),
      await client.exchange({}, 'direct'),
    ];
    await client.channel.bindExchange(first, 'amq.topic', 'chain');
    await client.channel.bindExchange(second, first, '', where({ wanted: { $exists: true } }));
    await client.channel.bindExchange(first, second, '', where([]));
    await client.channel.bindExchange(last, second, '', where({ wanted: true }));
    const queue = await client.queue();
    await client.channel.bindQueue(queue, last, 'chain');
    for (const body of [NO, YES, '{}']) await client.publish('amq.topic', body, { key: 'chain' });
    assert.deepEqual(await client.drain(queue), [YES]);
  });

  test('as the alternate exchange of another, with mandatory returns', async () => {
    const { exchange, arrives } = await wanted();
    const front = await on.client.exchange({ 'alternate-exchange': exchange }, 'direct');
    assert.deepEqual([await on.client.routes(front, NO), await on.client.routes(front, YES)], [false, true]);
    await arrives();
  });

  for (const [name, args] of Object.entries({
    'a classic queue': {},
    'a quorum queue': { 'x-queue-type': 'quorum' },
    'a quorum queue, at least once': {
      'x-queue-type': 'quorum',
      'x-dead-letter-strategy': 'at-least-once',
      'x-overflow': 'reject-publish',
    },
  })) {
    test(`dead letters of ${name}`, async () => {
      const { client } = on;
      const source = `source of ${name}`;
      const { exchange, arrives } = await wanted({
        $headers: { 'x-death': { $elemMatch: { reason: 'rejected', queue: source } } },
      });
      await client.queue({ ...args, 'x-dead-letter-exchange': exchange }, source);
      await client.channel.consume(source, (message) => client.channel.reject(message, false));
      for (const body of [NO, 'junk', YES]) await client.publish('', body, { key: source });
      await arrives();
    });
  }

  /** A function that sends an AMQP 1.0 message, and tells whether any queue took it. */
  async function amqp10(t, address) {
    const login = { username: 'guest', password: 'guest' };
    const connection = rhea
      .create_container()
      .connect({ host: '127.0.0.1', port: on.broker.ports.amqp, reconnect: false, ...login });
    t.after(() => connection.close());
    const sender = connection.open_sender(address);
    await once(sender, 'sendable');
    return (message) =>
      new Promise((resolve) => {
        for (const outcome of ['accepted', 'released'])
          sender.removeAllListeners(outcome).once(outcome, () => resolve(outcome === 'accepted'));
        if (Buffer.isBuffer(message)) sender.send(message, undefined, 0);
        else sender.send(message);
      });
  }

  test('AMQP 1.0 data and value sections', { skip: !atLeast('4.0') }, async (t) => {
    const { exchange, received } = await wanted({ $headers: { n: 1 }, $routingKey: 'k' });
    const send = await amqp10(t, `/exchanges/${exchange}/k`);
    const forms = (text) => [
      rhea.message.data_section(Buffer.from(text)),
      rhea.message.data_sections([Buffer.from(text.slice(0, 5)), Buffer.from(text.slice(5))]),
      text,
      text.padEnd(200_000),
      Buffer.from(text),
      rhea.types.wrap_described(text, 'some:descriptor'),
      JSON.parse(text),
    ];
    for (const body of [...forms(NO), 7]) assert.equal(await send({ body, application_properties: { n: 1 } }), false);
    for (const body of forms(YES)) assert.equal(await send({ body, application_properties: { n: 1 } }), true);
    await eventually(() => assert.equal(received.length, 7));
  });

  const { wrap_array, wrap_char, wrap_described, wrap_int, wrap_list, wrap_ulong, wrap_uuid } = rhea.types;
  const UUID = '00112233-4455-6677-8899-aabbccddeeff';
  const uuid = wrap_uuid(Buffer.from(UUID.replaceAll('-', ''), 'hex'));

  test('an AMQP 1.0 map or list is read as that document', { skip: !atLeast('4.0') }, async (t) => {
    const document = { a: [1, -2.5, null, { b: 'é' }], big: 2 ** 40, text: 'x'.repeat(300) };
    const typed = { id: uuid, at: new Date(1500), ids: wrap_array([1, 2], 0x71) };
    for (const [body, filter] of [
      [document, document],
      [typed, { id: UUID, at: 1500, ids: [1, 2] }],
      [[{ n: 1 }, { n: 2 }], { $elemMatch: { n: 2 } }],
    ]) {
      const exchange = await on.client.exchange();
      await on.client.subscribe(exchange, where(filter));
      assert.ok(await (await amqp10(t, `/exchanges/${exchange}/k`))({ body }), JSON.stringify(filter));
    }
  });

  test('no AMQP 1.0 value that the broker accepts stops routing', { skip: !atLeast('4.0') }, async (t) => {
    const plain = { n: 1, at: new Date(5000) };
    const header = (value, seen) => [{ application_properties: { ...plain, h: value } }, { h: seen }];
    const cases = [
      header(uuid, UUID),
      header(wrap_char(0xe9), 'é'),
      header(wrap_char(0xd800), '\ufffd'),
      header(wrap_list([wrap_described('inner', 'some:descriptor')]), ['inner']),
      header(wrap_list([wrap_ulong(7), wrap_list([uuid, wrap_array([1], 0x71)])]), [7, [UUID, [1]]]),
      header({ id: uuid }, { id: UUID }),
      [{ message_annotations: { 'x-opt-id': uuid } }, { 'x-opt-id': UUID }],
      [{ message_annotations: { 'x-basic-type': true, 'x-opt-id': uuid } }, { 'x-opt-id': UUID }],
      [{ message_id: wrap_int(5) }, {}],
    ];
    for (const [parts, headers] of cases) {
      const exchange = await on.client.exchange();
      const filter = { wanted: true, $headers: { n: 1, at: 5, ...headers }, $properties: { app_id: 'group' } };
      await on.client.subscribe(exchange, where(filter));
      const message = { body: YES, application_properties: plain, group_id: 'group', ...parts };
      assert.ok(await (await amqp10(t, `/exchanges/${exchange}/k`))(message), JSON.stringify(headers));
    }

    const [exchange, dead] = [await on.client.exchange(), await on.client.exchange()];
    await on.client.subscribe(exchange, where({ wanted: true, $headers: { n: 1 } }));
    const whole = rhea.message.encode({
      body: rhea.message.data_section(Buffer.from(YES)),
      application_properties: plain,
    });
    const footer = Buffer.from('005378c10802a30178e0020241', 'hex');
    assert.ok(await (await amqp10(t, `/exchanges/${exchange}/k`))(Buffer.concat([whole, footer])));
    // From 4.3 the broker itself refuses a malformed section after the body.
    if (!atLeast('4.3'))
      assert.ok(await (await amqp10(t, `/exchanges/${exchange}/k`))(Buffer.concat([whole, Buffer.from([0xff])])));

    const queue = await on.client.subscribe(dead, where({ $headers: { id: UUID, 'x-death.reason': 'expired' } }));
    const source = await on.client.queue({ 'x-message-ttl': 0, 'x-dead-letter-exchange': dead });
    await (
      await amqp10(t, `/queues/${source}`)
    )({ body: YES, application_properties: { id: uuid } });
    await eventually(async () => assert.equal((await on.client.channel.checkQueue(queue)).messageCount, 1));
  });

  for (const protocolVersion of [4, 5]) {
    test(
      `MQTT ${protocolVersion === 4 ? '3.1.1' : 5}, in and out`,
      { skip: protocolVersion === 5 && !atLeast('3.13') },
      async (t) => {
        const rich =
          protocolVersion === 5 ? { $headers: { site: 'lab' }, $properties: { content_type: 'application/json' } } : {};
        const { exchange, arrives } = await wanted({ $routingKey: 'sensors.a', ...rich });
        await on.client.channel.bindExchange(exchange, 'amq.topic', 'sensors.#');
        const clientId = `device${protocolVersion}`;
        const device = await mqtt.connectAsync(`mqtt://guest:guest@127.0.0.1:${on.broker.ports.mqtt}`, {
          protocolVersion,
          clientId,
          clean: false,
          properties: { sessionExpiryInterval: 60 },
        });
        t.after(() => device.endAsync());
        await device.subscribeAsync('unused', { qos: 1 });
        await on.client.channel.bindQueue(`mqtt-subscription-${clientId}qos1`, exchange, '', where({ wanted: true }));
        const delivered = once(device, 'message');
        const properties = { contentType: 'application/json', userProperties: { site: ['lab', 'repeated'] } };
        for (const body of [NO, YES]) await device.publishAsync('sensors/a', body, { qos: 1, properties });
        await arrives();
        assert.deepEqual((await delivered).slice(0, 2).map(String), ['sensors/a', YES]);
      },
    );
  }

  test('a 32-bit float is its exact value', async () => {
    const exchange = await on.client.exchange();
    const [rounded, exact] = await Array.fromAsync([0.1, 0.10000000149011612], (n) =>
      on.client.subscribe(exchange, where({ $headers: { n } })),
    );
    await on.client.publish(exchange, YES, { headers: { n: { '!': 'float', value: 0.1 } } });
    assert.deepEqual([await on.client.drain(rounded), await on.client.drain(exact)], [[], [YES]]);
  });

  test('gzip from an MQTT client, which cannot label it', async (t) => {
    const exchange = await on.client.exchange();
    const queue = await on.client.subscribe(exchange, where({ wanted: true }));
    await on.client.channel.bindExchange(exchange, 'amq.topic', 'packed');
    const device = await mqtt.connectAsync(`mqtt://guest:guest@127.0.0.1:${on.broker.ports.mqtt}`);
    t.after(() => device.endAsync());
    for (const body of [NO, YES]) await device.publishAsync('packed', gzipSync(body), { qos: 1 });
    assert.deepEqual(await on.client.drain(queue), [String(gzipSync(YES))]);
  });

  for (const compression of ['gzip', 'zstd']) {
    test(`a Celery task in ${compression}`, async () => {
      const exchange = await on.client.exchange();
      const queue = await on.client.subscribe(exchange, where({ '1.tenant': 'north' }));
      const python = `${tool('celery')}/bin/python`;
      const { code, stderr } = await run([python, `${ROOT}/test/celery_task.py`, on.broker.url, exchange, compression]);
      assert.equal(code, 0, stderr);
      const { properties, content } = await eventually(
        async () => (await on.client.channel.get(queue, { noAck: true })) || assert.fail('no task'),
      );
      assert.match(
        `${properties.headers.compression} ${properties.headers.kwargsrepr}`,
        RegExp(`${compression}.*north`),
      );
      assert.throws(() => JSON.parse(content));
      assert.deepEqual(await on.client.drain(queue), []);
    });
  }

  test('STOMP, in and out', async (t) => {
    const exchange = await on.client.exchange();
    const queue = await on.client.subscribe(exchange, where({ wanted: true, $headers: { site: 'lab' } }));
    const connectHeaders = { host: '/', login: 'guest', passcode: 'guest' };
    const stomp = await promisify(stompit.connect)({ host: '127.0.0.1', port: on.broker.ports.stomp, connectHeaders });
    t.after(() => stomp.on('error', () => {}).destroy());
    const delivered = new Promise((resolve, reject) =>
      stomp.subscribe({ destination: `/amq/queue/${queue}` }, (error, message) =>
        error ? reject(error) : message.readString('utf-8', (_, body) => resolve(body)),
      ),
    );
    for (const body of [NO, YES]) stomp.send({ destination: `/exchange/${exchange}/k`, site: 'lab' }).end(body);
    assert.equal(await delivered, YES);
  });

  for (const protocol of ['amqp091', 'local']) {
    test(`a shovel, over ${protocol}`, { skip: protocol === 'local' && !atLeast('4.2') }, async () => {
      const { exchange, arrives } = await wanted();
      const source = await on.client.queue();
      const ends = { 'src-protocol': protocol, 'src-uri': 'amqp://', 'dest-protocol': protocol, 'dest-uri': 'amqp://' };
      await on.broker.ctl(
        'set_parameter',
        'shovel',
        protocol,
        JSON.stringify({ ...ends, 'src-queue': source, 'dest-exchange': exchange, 'dest-exchange-key': 'k' }),
      );
      for (const body of [NO, YES]) await on.client.publish('', body, { key: source });
      await arrives();
    });
  }

  test('federation carries the filter upstream', async () => {
    const { broker } = on;
    const { exchange, arrives } = await wanted();
    await broker.ctl('add_vhost', 'upstream');
    await broker.ctl('set_permissions', '-p', 'upstream', 'guest', '.*', '.*', '.*');
    await broker.ctl('set_parameter', 'federation-upstream', 'up', JSON.stringify({ uri: `${broker.url}/upstream` }));
    await broker.ctl(
      'set_policy',
      'federate',
      `^${exchange}$`,
      '{"federation-upstream":"up"}',
      '--apply-to',
      'exchanges',
    );
    const publish = async (client) => {
      await client.exchange({}, 'json', exchange);
      await eventually(async () => assert.ok(await client.routes(exchange, YES)));
      assert.equal(await client.routes(exchange, NO), false);
    };
    await withClient(broker, publish, 'upstream');
    await arrives();
  });
});
