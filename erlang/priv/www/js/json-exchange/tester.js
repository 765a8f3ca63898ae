// A message that is explained, and not published.

import { objectIn } from './api.js';
import { Answer, form, h, problem, section, select } from './dom.js';
import { verdictTable } from './verdicts.js';

/** @import { Exchange } from './api.js' */

/** @param {Exchange} exchange */
export function tester(exchange) {
  const [payload, encoding] = [h('textarea', { placeholder: '{"total": 120}' }), select(['string', 'base64'])];
  const [key, only, answer] = [h('input'), h('input', { placeholder: 'all of them' }), new Answer()];
  const headers = h('input', { placeholder: '{"name": "value"}' });
  const properties = h('input', { placeholder: '{"content_type": "application/json"}' });

  const message = () => ({
    payload: payload.value,
    payload_encoding: encoding.value,
    routing_key: key.value,
    headers: objectIn(headers),
    properties: objectIn(properties),
  });

  /** @param {AbortSignal} signal */
  async function explain(signal) {
    const question = { ...message(), destination: only.value || undefined };
    const { bindings, matched, omitted, note } = await exchange.ask('explain', question, signal);
    if (note) return [problem(note)];
    const cut = omitted ? ' The nearest misses are shown; name a destination to see its bindings.' : '';
    return [h('p', {}, `${matched} of ${bindings.length + omitted} bindings match.${cut}`), verdictTable(bindings)];
  }

  const fields = form(
    {
      Payload: payload,
      'Payload encoding': encoding,
      'Routing key': key,
      Headers: headers,
      Properties: properties,
      'Only destination': only,
    },
    ['Explain', () => answer.show(explain)],
    'Nothing is published.',
  );
  fields.oninput = () => answer.clear();
  exchange.addEventListener('change', () => answer.clear());
  return { element: section('Test a message', fields, answer.element), fields, message };
}
