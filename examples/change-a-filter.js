// Bind the new filter, then unbind the old. A message that matches both still arrives once.

import { scene, where } from './scene.js';

const before = where({ total: { $gte: 100 } });
const after = where({ total: { $gte: 50 } });
const { channel, publish, finish } = await scene('payments', { large: before });

publish({ total: 60 });
publish({ total: 101 });
await channel.bindQueue('large', 'payments', '', after);
publish({ total: 102 });
// The arguments must be those of the bind, byte for byte.
await channel.unbindQueue('large', 'payments', '', before);
publish({ total: 70 });
await finish((bodies) => bodies.map((body) => JSON.parse(body).total).join(' '));
