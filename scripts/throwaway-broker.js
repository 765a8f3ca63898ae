// Starts a broker with the plugin. With a program's path, runs that against it and stops.

import { spawnSync } from 'node:child_process';
import { Broker, PLUGIN, SERIES } from '../harness/broker.js';

const [program] = process.argv.slice(2);
const EXTRAS = [
  'rabbitmq_management',
  'rabbitmq_prometheus',
  'rabbitmq_mqtt',
  'rabbitmq_stomp',
  'rabbitmq_json_signed_filter',
];

console.log(`Starting RabbitMQ ${SERIES} ...`);
const broker = await Broker.start({ plugins: program ? [PLUGIN] : [PLUGIN, ...EXTRAS] });

if (program) {
  const { status } = spawnSync(process.execPath, [program], {
    env: { ...process.env, AMQP_URL: broker.url },
    stdio: 'inherit',
  });
  await broker.destroy();
  process.exitCode = status ?? 1;
} else {
  const { management, prometheus, mqtt, stomp } = broker.ports;
  console.log(`
For the examples, in another terminal:

  export AMQP_URL=${broker.url} MQTT_URL=mqtt://127.0.0.1:${mqtt}

Management UI   http://127.0.0.1:${management}/#/json-exchange   (guest, guest)
Metrics         http://127.0.0.1:${prometheus}/metrics
STOMP           127.0.0.1:${stomp}
Log             ${broker.file('rabbitmq.log')}
rabbitmqctl     ${broker.wrapper('rabbitmqctl')}

Ctrl-C stops the broker and deletes its data.`);
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => broker.destroy());
}
