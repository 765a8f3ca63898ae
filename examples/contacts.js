// One exchange and three queues: emails, phone calls, and both.

import amqp from 'amqplib';

const connection = await amqp.connect(process.env.AMQP_URL ?? 'amqp://localhost');
const channel = await connection.createConfirmChannel();
const { exchange } = await channel.assertExchange('contacts', 'json');

const filters = {
  email: [{ contactType: 'email' }],
  phone: [{ contactType: 'phone' }],
  contact: [{ $or: [{ contactType: 'email' }, { contactType: 'phone' }] }],
};
for (const [queue, filter] of Object.entries(filters)) {
  await channel.assertQueue(queue, { exclusive: true });
  await channel.bindQueue(queue, exchange, '', { 'x-json-filters': JSON.stringify(filter) });
}

channel.on('return', (message) => console.log(`${'nowhere'.padEnd(8)} <- ${message.content}`));
for (const contactType of ['email', 'phone', 'pigeon']) {
  channel.publish(exchange, '', Buffer.from(JSON.stringify({ contactType })), { mandatory: true });
}
await channel.waitForConfirms();

for (const queue of Object.keys(filters)) {
  for (let message; (message = await channel.get(queue, { noAck: true }));) {
    console.log(`${queue.padEnd(8)} <- ${message.content}`);
  }
}
await connection.close();
