// What an operator is told about a filter or a body that is not as it was meant.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { after, describe, test } from 'node:test';
import { BOUNDED, PLUGIN, assertNoCrash, atLeast, caseFile, eventually, range, useBroker, where } from './support.js';

describe('warnings', BOUNDED, () => {
  const on = useBroker({ plugins: [PLUGIN, 'rabbitmq_management'] });
  after(() => assertNoCrash(on.broker));

  const explain = async (exchange, call) =>
    (await on.broker.api('POST', `json-exchange/%2F/${exchange}/explain`, call)).body;
  const logged = (exchange) => on.broker.log.split('\n').filter((line) => line.includes(`json exchange '${exchange}'`));

  test("each warning's fixed text takes the message that was meant", async () => {
    const { client } = on;
    const queue = await client.queue();
    for (const line of caseFile('warnings.ndjson').trim().split('\n')) {
      const { args, wanted, unwanted, headers } = JSON.parse(line);
      const [exchange, bodies] = [await client.exchange(), unwanted ? [wanted, unwanted] : [wanted]];
      const warnings = [];
      for (const body of bodies)
        warnings.push(...(await explain(exchange, { payload: JSON.stringify(body), draft: args })).draft.warnings);
      await client.channel.bindQueue(queue, exchange, '', warnings[0].fixed);
      for (const body of bodies) assert.equal(await client.routes(exchange, body, { headers }), body === wanted, line);
    }
  });

  test('the same warning is in the log, the listing, explain and replace_json_binding', async () => {
    const { broker, client } = on;
    const [exchange, doubtful] = [await client.exchange(), where('{"total":\n{"gt":1}}')];
    const warning =
      'x-json-filters at total.gt: gt is not an operator without a $; did you mean $gt? ' +
      'Suggested fix: x-json-filters: {"total": {"$gt": 1}}';
    const queue = await client.subscribe(exchange, doubtful);
    await client.channel.bindQueue(queue, exchange, '', doubtful);
    for (const command of [
      ['list_json_bindings', exchange],
      ['explain_json_route', exchange, '--body', '{}'],
      ['replace_json_binding', exchange, queue, doubtful['x-json-filters']],
    ]) {
      assert.ok((await broker.ctl(...command)).includes(warning), command[0]);
      assert.match(await broker.ctl(...command, '--formatter', 'json'), /"fixed":\{"x-json-filters"/);
    }
    await eventually(() =>
      assert.deepEqual(
        logged(exchange).map((line) => line.includes(`'${queue}'`) && line.endsWith(warning)),
        [true],
      ),
    );
    assert.match(
      await broker.ctl('replace_json_binding', exchange, queue, '{"a":[1]}'),
      /^Replaced the filter\nold: .*\nnew: .*\nwarning: .*use \$in/,
    );
  });

  test('a client cannot flood the log with them', async () => {
    const { client } = on;
    const [exchange, queue] = [await client.exchange(), await client.queue()];
    for (const n of range(150)) await client.channel.bindQueue(queue, exchange, `k${n}`, where({ a: [n] }));
    await eventually(() => assert.ok(logged(exchange).length >= 100));
    assert.ok(logged(exchange).length < 110);
  });

  test('the log names the cause of an unreadable body and of an unreadable time, and quotes neither', async () => {
    const { client } = on;
    const exchange = await client.exchange();
    await client.subscribe(exchange, where({ at: { $asTime: { $gt: '2026-01-01T00:00:00Z' } } }));
    for (const body of ['{"at":null}', '{"secret":1}\n{"secret":2}', '{"at":"2031-05-01T10:00:00"}'])
      await client.publish(exchange, body);
    await eventually(() =>
      assert.match(
        logged(exchange).join('\n'),
        /several JSON documents.*publish each.*\n.*\$asTime cannot read a time with no offset; have/,
      ),
    );
    assert.doesNotMatch(logged(exchange).join(), /secret|2031/);
  });

  test('explain says that a destination has no binding, or does not exist', async () => {
    const [exchange, queue] = [await on.client.exchange(), await on.client.queue()];
    const told = (name) => on.broker.ctl('explain_json_route', exchange, '--body', '{}', '--destination', name);
    assert.match(await told(queue), RegExp(`^queue '${queue}' .* has no binding to exchange '${exchange}'`));
    assert.match(await told('amq.direct'), /^exchange 'amq.direct' .* has no binding/);
    assert.match((await explain(exchange, { payload: '{}', destination: 'typo' })).note, /^there is no queue 'typo'/);
  });

  test('an import names the binding that it refuses, in a sentence', async () => {
    const { broker, client } = on;
    const [source, destination] = [await client.exchange(), await client.queue()];
    const binding = {
      vhost: '/',
      source,
      destination,
      destination_type: 'queue',
      routing_key: '',
      arguments: where({ a: { $gtt: 1 } }),
    };
    const sentence = RegExp(
      `the binding of queue '${destination}' in vhost '/' to exchange '${source}' in vhost '/' is refused: x-json-filters at a.\\$gtt`,
    );
    const { body } = await broker.api('POST', 'definitions', { bindings: [binding] });
    await eventually(() => assert.match(broker.log, sentence));
    writeFileSync(broker.file('bad.json'), JSON.stringify({ bindings: [binding] }));
    const { stderr } = await broker.attempt('rabbitmqctl', 'import_definitions', broker.file('bad.json'));
    // That of 3.12 skips the binding.
    for (const text of atLeast('3.13') ? [body.reason, stderr] : [])
      assert.ok(sentence.test(text) && !/<<|~s|binding_invalid/.test(text), text);
    assert.equal((await explain(source, { payload: '!', payload_encoding: 'base64' })).reason, 'payload is not base64');
  });
});
