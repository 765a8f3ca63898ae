// The set-up and the printing that the examples share, so that each shows only its filters.

import amqp from 'amqplib';

/**
 * Declares a json exchange, and a temporary queue for each entry of `bindings`.
 * @param {string} exchange
 * @param {Record<string, object>} bindings  the arguments, by the name of the queue
 */
export async function scene(exchange, bindings) {
  const connection = await amqp.connect(process.env.AMQP_URL ?? 'amqp://localhost');
  const channel = await connection.createConfirmChannel();
  await channel.assertExchange(exchange, 'json');
  for (const [queue, args] of Object.entries(bindings)) {
    await channel.assertQueue(queue, { exclusive: true });
    await channel.bindQueue(queue, exchange, '', args);
  }

  return {
    channel,

    /** @param {unknown} body @param {import('amqplib').Options.Publish} [options] */
    publish(body, options) {
      channel.publish(exchange, '', Buffer.from(JSON.stringify(body)), options);
    },

    /** Prints what each queue got, and disconnects. @param {(bodies: string[]) => unknown} summarise */
    async finish(summarise) {
      await channel.waitForConfirms();
      for (const queue of Object.keys(bindings)) {
        const bodies = [];
        for (let message; (message = await channel.get(queue, { noAck: true }));) bodies.push(String(message.content));
        console.log(`${queue}: ${summarise(bodies)}`);
      }
      await connection.close();
    },
  };
}

/** The arguments of a binding with this JSON filter. @param {unknown} filter */
export const where = (filter) => ({ 'x-json-filters': JSON.stringify(filter) });
