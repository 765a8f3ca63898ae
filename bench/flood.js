// Publishes 16 MB bodies one after another until its standard input closes. It is a process of its
// own, so that it does not delay the client that measures.

import { Client } from '../harness/client.js';
import { orders } from './tenants.js';

const [url, exchange] = process.argv.slice(2);
const client = await Client.connect({ url });
// A tenant that nobody is bound to: both exchanges read it, and neither delivers it.
const body = orders(15_000_000)(99_999);
process.stdin.resume().on('end', () => process.exit());
console.log('ready');
for (;;) await client.publish(exchange, body);
