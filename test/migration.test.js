import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { BOUNDED, assertNoCrash, atLeast, useBroker, where, withClient } from './support.js';

describe('from Mnesia to Khepri', { ...BOUNDED, skip: !atLeast('3.13') || atLeast('4.3') }, () => {
  // A new 4.2 node would start on Khepri.
  const on = useBroker({ env: atLeast('4.2') ? { RABBITMQ_FEATURE_FLAGS: '-khepri_db' } : {} });

  test('bindings keep routing under traffic, and can be changed afterwards', async () => {
    const { broker, client } = on;
    const exchange = await client.exchange();
    const queue = await client.subscribe(exchange, where({ a: 1 }), { 'x-max-length': 1 });
    assert.equal(await broker.eval('rabbit_khepri:is_enabled()'), 'false');

    let migrating = true;
    const migrated = broker
      .ctl('enable_feature_flag', '--experimental', 'khepri_db')
      .finally(() => (migrating = false));
    const publish = async (publisher) => {
      while (migrating) assert.ok(await publisher.routes(exchange, { a: 1 }));
    };
    await Promise.all([migrated, withClient(broker, publish)]);
    assert.equal(await broker.eval('rabbit_khepri:is_enabled()'), 'true');

    await client.channel.bindQueue(queue, exchange, '', where({ b: 1 }));
    assert.equal(await client.routes(exchange, { b: 1 }), true);
    await client.channel.unbindQueue(queue, exchange, '', where({ b: 1 }));
    assert.equal(await client.routes(exchange, { b: 1 }), false);
    await broker.ctl('resync_json_exchange');
    assert.ok(await client.routes(exchange, { a: 1 }));
    assertNoCrash(broker);
    await broker.restart();
    assert.ok(await withClient(broker, (again) => again.routes(exchange, { a: 1 })));
    assert.equal(broker.log.includes('flood the metadata store'), !atLeast('4.2.3'));
  });
});
