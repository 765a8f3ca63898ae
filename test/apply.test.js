// json-filter apply, and the calls of the HTTP API behind it.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { after, describe, test } from 'node:test';
import { JSON_FILTER, freePorts, run, scratchFolder } from '../harness/process.js';
import { BOUNDED, PLUGIN, assertNoCrash, proxy, range, rule, useBroker, where } from './support.js';

const folder = scratchFolder().path;
const [tlsPort] = (await freePorts()).ports;
for (const [name, more] of [
  ['ca', []],
  [
    'leaf',
    [
      '-CA',
      'ca.pem',
      '-CAkey',
      'ca.key',
      '-addext',
      'subjectAltName=IP:127.0.0.1',
      '-addext',
      'basicConstraints=CA:FALSE',
    ],
  ],
]) {
  const request = `openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem`;
  assert.equal((await run([...request.split(' '), ...more], { cwd: folder })).code, 0);
}
const TLS = Object.entries({
  ...{ ip: '127.0.0.1', port: tlsPort, verify: 'verify_peer', fail_if_no_peer_cert: true },
  ...{ cacertfile: `${folder}/ca.pem`, certfile: `${folder}/leaf.pem`, keyfile: `${folder}/leaf.key` },
}).map(([key, value]) => `management.ssl.${key} = ${value}`);

describe('apply', BOUNDED, () => {
  const on = useBroker({ plugins: [PLUGIN, 'rabbitmq_management'], config: TLS.join('\n') });
  after(() => assertNoCrash(on.broker));

  /** `bindings` are pairs of a queue and its arguments. */
  async function apply(exchange, bindings, options = [], { more, url = on.broker.managementUrl, env } = {}) {
    const definitions = {
      exchanges: [{ name: exchange, type: 'json' }],
      bindings: bindings.map(([destination, args, key]) => ({
        source: exchange,
        destination,
        routing_key: key,
        arguments: args,
      })),
      ...more,
    };
    writeFileSync(`${folder}/file.json`, JSON.stringify(definitions, null, 2));
    const command = [JSON_FILTER, 'apply', 'file.json', '--url', url, ...options];
    const { code, stdout, stderr } = await run(command, { cwd: folder, env: { ...process.env, ...env } });
    return { code, stdout, said: stdout + stderr };
  }
  const plain = (filter) => ({ 'x-json-filters': filter });
  const stored = async (exchange) =>
    (await on.broker.api('GET', `exchanges/%2F/${encodeURIComponent(exchange)}/bindings/source`)).body
      .map((binding) => `${binding.destination} ${JSON.stringify(binding.arguments)}`)
      .sort();

  test('declares what is missing, binds as text, and then finds nothing to do', async () => {
    const [exchange, queue] = ['new/é x', 'new q#1'];
    const more = { queues: [{ name: queue, arguments: { 'x-queue-type': 'quorum' } }, { name: 'unneeded' }] };
    const deploy = (...options) => apply(exchange, [[queue, plain({ b: null, a: 'é  e' }), 'null']], options, { more });
    const dry = await deploy('--dry-run');
    assert.equal(dry.code, 1, dry.said);
    assert.match(
      dry.said,
      /^\+ new q#1 \(key "null"\) {2}\{"b":null,"a":"é {2}e"\}\n[^]*would declare the queue "new q#1"/,
    );
    assert.equal((await on.broker.api('GET', `exchanges/%2F/${encodeURIComponent(exchange)}`)).status, 404);

    const done = JSON.parse((await deploy('--json')).stdout);
    assert.deepEqual(
      done.declare.map(({ name }) => name),
      [queue, exchange],
    );
    assert.equal(await on.client.routes(exchange, { a: 'é  e' }), true);
    await on.client.queue({ 'x-queue-type': 'quorum' }, queue);
    assert.equal((await on.broker.api('GET', 'queues/%2F/unneeded')).status, 404);
    const again = await deploy('--dry-run', '--prune');
    assert.deepEqual([again.code, again.said.endsWith('the broker matches the file\n')], [0, true]);
  });

  test('compares by meaning, removes only when told to, and leaves all else alone', async () => {
    const { client } = on;
    const [exchange, other] = [await client.exchange(), await client.exchange()];
    const same = await client.subscribe(exchange, where('{ "b": 2, "a": 1.0 }'));
    const table = await client.subscribe(exchange, plain({ z: 1, a: { $in: [1, 70_000, 2.5] } }));
    const changed = await client.subscribe(exchange, plain({ z: 1, n: 1 }));
    const gone = await client.subscribe(exchange, where({ n: 3 }));
    await client.channel.bindQueue(gone, other, '', where([]));
    const { queue: exclusive } = await client.channel.assertQueue('', { exclusive: true });
    await client.channel.bindQueue(exclusive, exchange, '', where({ n: 4 }));
    // The broker's own call refuses a binding of more than 5,000 bytes.
    const long = { n: { $in: [2, ...range(5000).map(String)] } };
    const wanted = [
      [same, plain({ a: 1, b: 2 })],
      [table, plain({ a: { $in: [1, 70_000, 2.5] }, z: 1 })],
      [changed, plain(long)],
    ];
    const routed = async () => Array.fromAsync([1, 2, 3, 4], (n) => client.routes(exchange, { z: 1, n }));

    assert.match(
      (await apply(exchange, wanted)).said,
      /1 to change, 0 to add, 1 to remove, 2 unchanged\n.*kept 2 bindings/,
    );
    assert.deepEqual(await routed(), [true, true, true, true]);
    assert.equal((await apply(exchange, wanted, ['--dry-run'])).code, 1);
    assert.equal((await apply(exchange, wanted, ['--prune'])).code, 0);
    assert.deepEqual(await routed(), [false, true, false, true]);
    assert.equal((await apply(exchange, wanted, ['--dry-run'])).code, 0);
    assert.equal(await client.routes(other, {}), true);
  });

  test('never unbinds what it has just bound, even if the broker shows it as another filter', async (t) => {
    const exchange = await on.client.exchange();
    const queue = await on.client.subscribe(exchange, where({ n: 'real' }));
    const misreport = (answer) => JSON.parse(JSON.stringify(answer).replaceAll('real', 'shown'));
    const url = await proxy(t, on.broker, (forward) => forward().then(misreport));
    const { code, said } = await apply(exchange, [[queue, where({ n: 'real' })]], ['--prune'], { url });
    assert.ok(code === 0 && said.includes('1 to change'), said);
    assert.equal(await on.client.routes(exchange, { n: 'real' }), true);
  });

  test('removes more than half only by force', async () => {
    const exchange = await on.client.exchange();
    const queues = await Array.fromAsync(range(3), (n) => on.client.subscribe(exchange, where({ n })));
    const wanted = [[queues[0], where({ n: 0 })]];
    const refused = await apply(exchange, wanted, ['--prune']);
    assert.ok(refused.code === 2 && refused.said.includes('more than half'), refused.said);
    assert.equal((await stored(exchange)).length, 3);
    assert.equal((await apply(exchange, wanted, ['--prune', '--force'])).code, 0);
    assert.equal((await apply(exchange, [[queues[0], where({ n: 9 })]], ['--prune'])).code, 0);
    assert.deepEqual(await stored(exchange), [`${queues[0]} ${JSON.stringify(where({ n: 9 }))}`]);
  });

  test('changing most and removing a few needs no force, even in a second run', async () => {
    const exchange = await on.client.exchange();
    const queues = await Array.fromAsync(range(5), (n) => on.client.subscribe(exchange, where({ n })));
    const wanted = queues.slice(1).map((queue, m) => [queue, where({ m })]);
    assert.doesNotMatch((await apply(exchange, wanted, ['--prune', '--dry-run'])).said, /more than half/);
    await apply(exchange, wanted);
    assert.equal((await apply(exchange, wanted, ['--prune'])).code, 0);
    assert.equal((await stored(exchange)).length, 4);
  });

  test('no message goes astray while priorities and chains change', async () => {
    const { client } = on;
    const [root, eu] = [await client.exchange(), await client.exchange()];
    const [vip, standard, filler] = await Array.fromAsync(range(3), () => client.queue());
    // Between the two that matter, they make the moment last.
    const many = (source, version) =>
      range(100).map((n) => ({ source, destination: filler, routing_key: `${n}`, arguments: where({ n, version }) }));
    const ranked = (destination, priority, filter) => ({
      source: root,
      destination,
      arguments: rule(priority, filter),
    });
    const versions = [
      [ranked(standard, 1, []), ...many(root, 0), ranked(vip, 2, { vip: true })],
      [
        ranked(standard, 10, []),
        ...many(root, 1),
        { ...ranked(eu, 20, { vip: true }), destination_type: 'exchange' },
        ...many(eu, 1),
        { source: eu, destination: vip, arguments: where([]) },
      ],
    ];
    const deploy = async (version, names) => {
      const more = { exchanges: names.map((name) => ({ name, type: 'json' })), bindings: versions[version] };
      const { code, said } = await apply(root, [], ['--prune', '--force'], { more });
      assert.equal(code, 0, said);
    };
    await deploy(0, [root, eu]);
    let [isDone, sent] = [false, 0];
    const publish = async () => {
      for (; !isDone; sent++) await client.publish(root, { vip: true });
    };
    await Promise.all([
      publish(),
      deploy(1, [root, eu])
        .then(() => deploy(0, [eu, root]))
        .finally(() => (isDone = true)),
    ]);
    assert.deepEqual([(await client.drain(vip)).length, await client.drain(standard)], [sent, []]);

    const tied = (priority) => [vip, standard].map((queue) => [queue, rule(priority, [])]);
    assert.match((await apply(root, tied(7), ['--dry-run'])).said, /several rules move to or from the priority 7/);
  });

  test('changes nothing if anything would fail', async () => {
    const { broker, client } = on;
    const [exchange, queue, secret] = [await client.exchange(), await client.queue(), await client.queue({}, 'secret')];
    await broker.api('PUT', 'users/deployer', { password: 'p/w#@1', tags: 'management' });
    await broker.api('PUT', 'permissions/%2F/deployer', { configure: '', write: '^[qx]', read: '^x' });
    const url = broker.managementUrl.replace('guest:guest', 'deployer:p/w#@1');
    const good = range(60).map((n) => [queue, where({ n })]);
    for (const [last, cause, more] of [
      [[queue, where({ n: { $gtt: 1 } })], /did you mean \$gt/],
      [['q-absent', where([])], /there is no queue 'q-absent'/],
      [['q-absent', where([])], /no configure permission on queue 'q-absent'/, { queues: [{ name: 'q-absent' }] }],
      [[secret, where([])], /no write permission on queue 'secret'/],
      [[queue, { 'x-json-custom': { name: 'absent' } }], /absent is not registered/],
      [[queue, { ...where([]), owner: null }], /cannot hold a null/],
      [[queue, where([]), 'k'.repeat(256)], /routing_key .* too long/],
      [
        good[0],
        /audiences differs/,
        { exchanges: [{ name: exchange, type: 'json', arguments: { 'x-json-audiences': true } }] },
      ],
    ]) {
      const { code, said } = await apply(exchange, [...good, last], [], { url, more });
      assert.ok(code === 2 && cause.test(said) && !said.includes('p/w'), said);
    }
    assert.deepEqual(await stored(exchange), []);
    assert.match((await apply('amq.direct', [])).said, /not of type json/);
    assert.match(
      (await apply(await client.exchange({}, 'json', 'closed'), good, [], { url })).said,
      /no read permission/,
    );
    assert.equal((await apply(exchange, good, [], { url })).code, 0);
  });

  test('logs in from the environment, over TLS', async () => {
    const [exchange, queue] = [await on.client.exchange(), await on.client.queue()];
    const attempt = (password, options) =>
      apply(exchange, [[queue, where([])]], options, {
        url: `https://127.0.0.1:${tlsPort}/#/queues`,
        env: { RABBITMQ_USERNAME: 'guest', RABBITMQ_PASSWORD: password },
      });
    const tls = ['--cert', 'leaf.pem', '--key', 'leaf.key', '--cacert', 'ca.pem'];
    assert.match((await attempt('guest', tls.slice(0, 4))).said, /certificate/);
    const wrong = await attempt('hunter2', tls);
    assert.ok(wrong.said.includes('401') && !wrong.said.includes('hunter2'), wrong.said);
    assert.equal(await on.client.routes(exchange, {}), false);
    assert.equal((await attempt('guest', tls)).code, 0);
    assert.equal(await on.client.routes(exchange, {}), true);
  });

  test('a binding that replaces itself stays, and one that is gone is not replaced', async () => {
    const exchange = await on.client.exchange();
    const queue = await on.client.subscribe(exchange, { ...where({ n: 1 }), note: 'kept', 'x-json-guard': '{"t":1}' });
    const call = (action, body) =>
      on.broker.api(body ? 'POST' : 'GET', `json-exchange/%2F/${exchange}/${action}`, body);
    const [{ id }] = (await call('bindings')).body;
    const replace = async (n) =>
      (await call('changes', { bind: [{ destination: queue, arguments: where({ n }), replaces: id }] })).status;
    assert.deepEqual([await replace(1), await replace(2), await replace(3)], [200, 200, 409]);
    assert.deepEqual(await stored(exchange), [
      `${queue} ${JSON.stringify({ note: 'kept', ...where({ n: 2 }), 'x-json-guard': '{"t":1}' })}`,
    ]);
    for (const body of [
      { bind: 1 },
      { bind: [1] },
      { bind: [{}] },
      { unbind: [1] },
      { bind: [{ destination: '' }] },
      { dry_run: 1 },
    ])
      assert.equal((await call('changes', body)).status, 400, JSON.stringify(body));
  });
});
