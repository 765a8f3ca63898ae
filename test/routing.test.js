import assert from 'node:assert/strict';
import { after, describe, test } from 'node:test';
import { BOUNDED, PLUGIN, assertNoCrash, caseFile, counter, eventually, range, useBroker, where } from './support.js';

describe('routing', BOUNDED, () => {
  const on = useBroker({ plugins: [PLUGIN, 'rabbitmq_management'] });
  after(() => assertNoCrash(on.broker));

  /** What explain says of an exchange's only binding. Delivery alone does not tell unknown from miss. */
  async function explained(exchange, body, options, key) {
    const snakeCase = (name) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
    const properties = Object.fromEntries(Object.entries(options).map(([name, value]) => [snakeCase(name), value]));
    const call = { payload: body.toString('base64'), payload_encoding: 'base64', properties, routing_key: key };
    return (await on.broker.api('POST', `json-exchange/%2F/${exchange}/explain`, call)).body.bindings[0];
  }

  test('each case of the table has its outcome', async () => {
    const { client } = on;
    const queue = await client.queue();
    for (const line of caseFile('examples.ndjson').trim().split('\n')) {
      const {
        why,
        args,
        exchange_args,
        body = '',
        body_base64,
        headers,
        properties,
        key,
        expect,
        says = '',
      } = JSON.parse(line);
      const exchange = await client.exchange(exchange_args);
      const refusal = await client.refusal((channel) => channel.bindQueue(queue, exchange, '', args));
      const bytes = body_base64 ? Buffer.from(body_base64, 'base64') : Buffer.from(body);
      const routed = await client.routes(exchange, bytes, { ...properties, headers, key });
      const row = refusal ? { verdict: 'refused' } : await explained(exchange, bytes, { ...properties, headers }, key);
      // JSON cannot give explain a header of one of AMQP's own types.
      const verdict = line.includes('"!":') ? expect : row.verdict;
      assert.deepEqual([verdict, routed], [expect, expect === 'match'], `${why}: ${refusal}`);
      if (refusal) assert.ok(/^[ -~]{1,233}$/.test(refusal) && refusal.includes(says) && !routed, refusal);
      if (refusal) continue;
      assert.ok(`${row.detail}; ${row.hint}`.includes(says), `${why}: ${row.detail}; ${row.hint}`);
      if (routed) assert.deepEqual((await client.channel.get(queue, { noAck: true })).content, bytes, why);

      // Long enough to be skimmed, and then beside a filter that prevents it.
      const long =
        /^[{[][^\0]/.test(bytes) && !properties?.contentEncoding?.includes('deflate')
          ? Buffer.concat([Buffer.alloc(400, ' '), bytes])
          : bytes;
      const again = () => client.routes(exchange, long, { ...properties, headers, key });
      const skimmed = await again();
      await client.channel.bindQueue(
        queue,
        exchange,
        'whole',
        where({ $routingKey: 'never', $elemMatch: { $size: 9 } }),
      );
      assert.deepEqual([skimmed, await again()], [routed, routed], why);
      await client.channel.purgeQueue(queue);
    }
  });

  for (const [whose, file, argument, pairs] of [
    ['MongoDB', 'mongodb.json', 'x-json-filters', 150_000],
    ['Event Ruler', 'eventbridge.json', 'x-json-eventbridge', 79_600],
  ]) {
    test(`hundreds of filters at once give ${whose}'s answers`, async () => {
      const { client } = on;
      // Keeps the text of each number, which JSON.parse would round.
      const guarded = caseFile(file).replace(/"(?:[^"\\]|\\.)*"|(-?\d[\d.e+-]*)/g, (token, number) =>
        number ? `"#${number}"` : token,
      );
      const text = (value) => JSON.stringify(value).replace(/"#([^"]+)"/g, '$1');
      const { filters, bodies, matches } = JSON.parse(guarded);
      const exchange = await client.exchange();
      const received = filters.map(() => []);
      for (const [n, filter] of filters.entries()) {
        const { queue } = await client.channel.assertQueue('', { exclusive: true });
        await client.channel.bindQueue(queue, exchange, '', { [argument]: text(filter) });
        await client.channel.consume(queue, (message) => received[n].push(`#${message.properties.messageId}`), {
          noAck: true,
        });
      }
      await Promise.all(bodies.map((body, n) => client.publish(exchange, text(body), { messageId: String(n) })));
      assert.equal(filters.length * bodies.length, pairs);
      await eventually(() => assert.ok(received.flat().length >= matches.flat().length));
      assert.deepEqual(received, matches);
    });
  }

  test('a queue with two filters gets one copy, and keeps one when the other is unbound', async () => {
    const { client } = on;
    const exchange = await client.exchange();
    const queue = await client.subscribe(exchange, where({ a: 1 }));
    await client.channel.bindQueue(queue, exchange, '', where({ b: 1 }));
    await client.channel.bindQueue(queue, exchange, 'a label', where({ b: 1 }));
    for (const body of ['{"a":1}', '{"b":1}', '{"a":1,"b":1}']) await client.publish(exchange, body);
    assert.deepEqual(await client.drain(queue), ['{"a":1}', '{"b":1}', '{"a":1,"b":1}']);

    await client.channel.unbindQueue(queue, exchange, '', where({ a: 1 }));
    await client.channel.unbindQueue(queue, exchange, '', where({ b: 1 }));
    assert.deepEqual([await client.routes(exchange, { a: 1 }), await client.routes(exchange, { b: 1 })], [false, true]);
  });

  test('a queue on two exchanges has a filter on each', async () => {
    const { client } = on;
    const [first, second] = [await client.exchange(), await client.exchange()];
    await client.channel.bindQueue(await client.subscribe(first, where({ n: 1 })), second, '', where({ n: 2 }));
    const routes = async (exchange) => [
      await client.routes(exchange, { n: 1 }),
      await client.routes(exchange, { n: 2 }),
    ];
    assert.deepEqual(
      [await routes(first), await routes(second)],
      [
        [true, false],
        [false, true],
      ],
    );
  });

  test('a body of several frames is read in order, at once or by a job', async () => {
    const { client, broker } = on;
    const exchange = await client.exchange();
    const queue = await client.subscribe(exchange, where({ first: 1, last: 2 }));
    for (const [numbers, jobs] of [
      [53_000, 0],
      [300_000, 1],
    ]) {
      const body = JSON.stringify({ first: 1, filler: range(numbers), last: 2 });
      await client.publish(exchange, body);
      assert.ok(body.length > 300_000);
      assert.deepEqual(await client.drain(queue), [body]);
      assert.equal(await counter(broker, exchange, 'dirty_calls'), jobs);
    }
  });

  test('CC keys are not the routing key', async () => {
    const { client } = on;
    const exchange = await client.exchange();
    await client.subscribe(exchange, where({ $routingKey: 'a' }));
    assert.equal(await client.routes(exchange, {}, { key: 'b', CC: 'a', BCC: 'a' }), false);
    assert.equal(await client.routes(exchange, {}, { key: 'a', CC: 'b' }), true);
  });

  test('unreadable bodies reach the alternate exchange, and are logged once without their content', async () => {
    const { client, broker } = on;
    const alternate = await client.exchange({}, 'fanout');
    const leftovers = await client.subscribe(alternate, {});
    const exchange = await client.exchange({ 'alternate-exchange': alternate });
    await client.subscribe(exchange, where({ a: { $ne: 1 } }));
    const bodies = ['{"a": secret}', '', '{"a":2'];
    for (const body of bodies) await client.publish(exchange, body, { key: 'k\n1', appId: 'shop', messageId: 'm1' });
    assert.deepEqual(await client.drain(leftovers), bodies);
    assert.deepEqual([await counter(broker, exchange, 'unreadable'), await counter(broker, exchange, 'empty')], [2, 1]);
    const lines = (await broker.logged()).split('\n').filter((line) => line.includes(`json exchange '${exchange}'`));
    assert.equal(lines.length, 1);
    assert.match(lines[0], /a word without quotes at byte 6; routing key "k\\n1", app_id "shop", message_id "m1"/);
    assert.doesNotMatch(broker.log, /secret/);
  });

  test('a new header expression takes effect under a running consumer', async () => {
    const { client } = on;
    const exchange = await client.exchange();
    const [before, after] = [{ 'x-json-cel': 'int(n) < 2' }, { 'x-json-cel': 'int(n) > 1' }];
    const queue = await client.subscribe(exchange, before);
    const received = [];
    await client.channel.consume(queue, (message) => received.push(String(message.content)), { noAck: true });
    const publish = (round) =>
      Promise.all(['1', '2', 'x'].map((n) => client.publish(exchange, `${round} ${n}`, { headers: { n } })));
    await publish('before');
    await client.channel.bindQueue(queue, exchange, '', after);
    await client.channel.unbindQueue(queue, exchange, '', before);
    await publish('after');
    await eventually(() => assert.deepEqual(received, ['before 1', 'after 2']));
    assert.deepEqual(
      [await counter(on.broker, exchange, 'filter_errors'), await counter(on.broker, exchange, 'unreadable')],
      [2, 0],
    );
  });

  test('an audience picks among subscribers, and a bad one is counted', async () => {
    const { client, broker } = on;
    const exchange = await client.exchange({ 'x-json-audiences': true });
    const queues = [];
    for (const session of [1, 2])
      queues.push(await client.subscribe(exchange, { ...where([]), 'x-json-labels': { session } }));
    const audiences = { other: '{"$not":{"labels.session":1}}', named: { destination: queues[0] }, broken: '{"labels' };
    for (const [name, audience] of Object.entries(audiences))
      await client.publish(exchange, name, { headers: { 'x-json-audience': audience } });
    assert.deepEqual([await client.drain(queues[0]), await client.drain(queues[1])], [['named'], ['other']]);
    assert.equal(await counter(broker, exchange, 'bad_audiences'), 1);
    assert.match(await broker.logged(), /the audience matches nobody/);
  });

  test('a slip in the declaration of audiences is refused', async () => {
    const { client } = on;
    const declare = (name, args) =>
      client.refusal((channel) => channel.assertExchange(name, 'json', { arguments: args }));
    const [open, narrow] = [await client.exchange(), await client.exchange({ 'x-json-audiences': true })];
    assert.match(await declare(open, { 'x-json-audiences': true }), /inequivalent arg/);
    assert.match(await declare(narrow, {}), /inequivalent arg/);
    assert.equal(await declare(open, { 'x-json-audiences': false }), undefined);
    assert.match(await declare('new', { 'x-json-audience': true }), /did you mean x-json-audiences\?/);
    assert.match(await declare('new', { 'x-json-audiences': 1 }), /expected a boolean/);
  });
});
