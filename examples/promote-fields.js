// Routing without reading the body. The publisher copies a few fields into headers, and may then
// encrypt the body, or make it as large as it likes.

import { createCipheriv, randomBytes } from 'node:crypto';
import { scene, where } from './scene.js';

/**
 * Headers that hold the fields at these dotted paths, each under its path.
 * @param {object} document
 * @param {string[]} paths
 */
function promote(document, paths) {
  /** @type {(value: any, key: string) => any} */
  const step = (value, key) => value?.[key];
  const fields = paths.map((path) => [path, path.split('.').reduce(step, document)]);
  return Object.fromEntries(fields.filter(([, value]) => value !== undefined));
}

const { channel, finish } = await scene('records', {
  'eu-urgent': where({ $headers: { 'patient.region': 'eu', priority: { $gte: 8 } } }),
});

const key = randomBytes(32);
for (const [region, priority] of [
  ['eu', 9],
  ['eu', 2],
  ['us', 9],
]) {
  const record = { patient: { region, diagnosis: 'private' }, priority };
  const nonce = randomBytes(12);
  const cipher = createCipheriv('aes-256-gcm', key, nonce);
  const sealed = Buffer.concat([nonce, cipher.update(JSON.stringify(record)), cipher.final(), cipher.getAuthTag()]);
  channel.publish('records', '', sealed, { headers: promote(record, ['patient.region', 'priority']) });
}
await finish((bodies) => `${bodies.length} sealed record`);
