// Fans GitHub's webhooks out by event and content. The payloads are those of @octokit/webhooks-examples.

import { createRequire } from 'node:module';
import { scene, where } from './scene.js';

/** @type {{ name: string, examples: object[] }[]} */
const events = createRequire(import.meta.url)('@octokit/webhooks-examples');

const { publish, finish } = await scene('github', {
  tags: where({ $headers: { 'x-github-event': 'push' }, ref: { $startsWith: 'refs/tags/' } }),
  bugs: where({ $headers: { 'x-github-event': 'issues' }, 'issue.labels.name': 'bug' }),
  reviews: where({ action: { $in: ['opened', 'ready_for_review'] }, 'pull_request.draft': false }),
  everything: where([]),
});

for (const { name, examples } of events) {
  for (const payload of examples) publish(payload, { headers: { 'x-github-event': name } });
}
await finish((bodies) => `${bodies.length} events`);
