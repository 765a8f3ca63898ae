// Sensors publish over MQTT to amq.topic, which passes their readings on to a json exchange.

import mqtt from 'mqtt';
import { scene, where } from './scene.js';

const { channel, finish } = await scene('readings', {
  overheating: where({ $routingKey: { $wildcard: 'sensors.*.temperature' }, celsius: { $gte: 80 } }),
  'low-battery': where({ battery: { $lt: 0.1 } }),
});
await channel.bindExchange('readings', 'amq.topic', 'sensors.#');

const sensor = await mqtt.connectAsync(process.env.MQTT_URL ?? 'mqtt://localhost', {
  username: 'guest',
  password: 'guest',
});
for (const [id, celsius, battery] of [
  ['pump', 85.5, 0.9],
  ['door', 19, 0.05],
  ['fan', 40, 0.5],
]) {
  await sensor.publishAsync(`sensors/${id}/temperature`, JSON.stringify({ id, celsius, battery }), { qos: 1 });
}
await sensor.endAsync();
await finish((bodies) => bodies.map((body) => JSON.parse(body).id).join(' '));
