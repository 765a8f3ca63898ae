// Debezium's change events, but only for rows whose status changed. JMESPath can compare two fields.

import { scene, where } from './scene.js';

const { publish, finish } = await scene('changes', {
  'status-changed': {
    ...where({ op: 'u', 'source.table': 'orders' }),
    'x-json-jmespath': 'after.status != before.status',
  },
});

const source = { connector: 'postgresql', table: 'orders' };
publish({ op: 'c', source, before: null, after: { id: 1, status: 'new' } });
publish({ op: 'u', source, before: { id: 2, status: 'new' }, after: { id: 2, status: 'paid' } });
publish({
  op: 'u',
  source,
  before: { id: 3, status: 'paid', note: '' },
  after: { id: 3, status: 'paid', note: 'gift' },
});
await finish((bodies) => bodies.map((body) => `row ${JSON.parse(body).after.id}`).join(' '));
