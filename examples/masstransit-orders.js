// Orders of several tenants in MassTransit's envelope, which writes decimals as strings.

import { scene, where } from './scene.js';

const SUBMITTED = 'urn:message:Shop.Contracts:OrderSubmitted';

const { publish, finish } = await scene('orders', {
  acme: where({ messageType: SUBMITTED, 'headers.TenantId': 'acme' }),
  review: where({ messageType: SUBMITTED, 'message.total': { $asNumber: { $gt: 100 } } }),
});

for (const [orderId, tenant, total] of [
  ['A1', 'acme', '20.00'],
  ['A2', 'acme', '120.50'],
  ['B1', 'globex', '1000.00'],
]) {
  const envelope = { messageType: [SUBMITTED], headers: { TenantId: tenant }, message: { orderId, total } };
  publish(envelope, { contentType: 'application/vnd.masstransit+json' });
}
await finish((bodies) => bodies.map((body) => JSON.parse(body).message.orderId).join(' '));
