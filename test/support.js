import assert from 'node:assert/strict';
import { generateKeyPairSync, sign } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { after, afterEach, before, beforeEach } from 'node:test';
import { Broker, SERIES } from '../harness/broker.js';
import { Client, where } from '../harness/client.js';
import { run } from '../harness/process.js';

export { PLUGIN, SERIES } from '../harness/broker.js';
export { Client, inParallel, where } from '../harness/client.js';
export { eventually } from '../harness/process.js';

/** Against hangs alone, so several times what the longest suite takes. */
export const BOUNDED = { timeout: 900_000 };
export const atLeast = (series) => SERIES.localeCompare(series, 'en', { numeric: true }) >= 0;
/** In CI its absence is a failure. */
export const hasPromtool = Boolean(process.env.CI) || (await run(['promtool', '--version'])).code === 0;
export const caseFile = (name) => readFileSync(new URL(`cases/${name}`, import.meta.url), 'utf8');
export const range = (count) => Array.from({ length: count }, (_, n) => n);
export const rule = (priority, filter) => ({ ...where(filter), 'x-json-priority': priority });

/** One broker for the enclosing suite, and a fresh client for each test. */
export function useBroker(options) {
  const shared = {};
  before(async () => void (shared.broker = await Broker.start(options)));
  after(() => shared.broker?.destroy());
  beforeEach(async () => void (shared.client = await Client.connect(shared.broker)));
  afterEach(() => shared.client.close());
  return shared;
}

export async function withClient(broker, job, vhost) {
  const client = await Client.connect(broker, vhost);
  try {
    return await job(client);
  } finally {
    await client.close();
  }
}

/** A URL for the management API, until the test ends. `relay` gives each answer, or none. A hang-up is passed on. */
export async function proxy(t, broker, relay) {
  const server = createServer(async (request, response) => {
    const [call, hangUp] = [await text(request), new AbortController()];
    response.on('close', () => hangUp.abort());
    const path = request.url.replace('/api/', '');
    const forward = () => broker.api(request.method, path, call || undefined, undefined, hangUp.signal);
    const answer = await relay(forward, JSON.parse(call || '{}'));
    if (answer) response.writeHead(answer.status).end(JSON.stringify(answer.body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.after(() => server.close());
  return `http://guest:guest@127.0.0.1:${server.address().port}`;
}

/** Erlang for the name of an exchange or a queue. */
export const resource = (kind, name) => `rabbit_misc:r(<<"/">>, ${kind}, <<"${name}">>)`;

/** Erlang for a binary of this text. */
export const bytes = (text) => `<<${JSON.stringify(text)}>>`;

/** Erlang for a binding with a JSON filter. */
export const binding = (exchange, queue, filter, key = '') =>
  `{binding, ${resource('exchange', exchange)}, <<"${key}">>, ${resource('queue', queue)},
    [{<<"x-json-filters">>, longstr, ${bytes(filter)}}]}`;

/** Erlang that evaluates `change` in a process whose notices are lost, as if it died after the commit. */
export const withoutNotices = (change) => `
  Silent = [{attribute, 1, module, silent}, {attribute, 1, export, [{serialise_events, 0}, {validate_binding, 2}, {add_binding, 3}, {remove_bindings, 3}]}
    | [{function, 1, F, A, [{clause, 1, lists:duplicate(A, {var, 1, '_'}), [], [{atom, 1, R}]}]}
       || {F, A, R} <- [{serialise_events, 0, true}, {validate_binding, 2, ok}, {add_binding, 3, ok}, {remove_bindings, 3, ok}]]],
  {ok, silent, Beam} = compile:forms(Silent), code:purge(silent), code:load_binary(silent, "", Beam),
  put({xtype_to_module, json}, silent), ${change}`;

/** Erlang that removes a binding with no callback and no serial, as 4.3 does by itself if it has a twin. */
export const removeSilently = (stored) =>
  atLeast('4.3')
    ? `ok = rabbit_binding:remove(${stored}, <<>>)`
    : `(fun(Gone) -> Path = rabbit_db_binding:khepri_route_path(Gone), {ok, Set} = rabbit_khepri:get(Path),
        ok = rabbit_khepri:put(Path, sets:del_element(Gone, Set)) end)(${stored})`;

/** Erlang that routes a body, with no time for a watchdog to look first, and gives the destinations' names. */
export const routes = (exchange, body) => `(fun(Name) ->
  Content = rabbit_basic:build_content(rabbit_basic:properties([]), iolist_to_binary(${body})),
  {{ok, X}, {ok, Message}} = {rabbit_exchange:lookup(Name), mc_amqpl:message(Name, <<>>, Content)},
  [binary_to_atom(element(4, To)) || To <- rabbit_exchange_type_json:route(X, Message, #{})]
  end)(${resource('exchange', exchange)})`;

/** Erlang that stores a binding without a filter, as a node without the plugin would. */
export const storedUnchecked = (exchange, queue) => `
  put({xtype_to_module, json}, rabbit_exchange_type_invalid),
  ok = rabbit_db_binding:create({binding, ${resource('exchange', exchange)}, <<>>, ${resource('queue', queue)}, []}, fun(_, _) -> ok end)`;

/** Erlang for the process that changes an exchange's router. */
export const owner = (exchange) => `rabbit_json_sup:owner(${resource('exchange', exchange)})`;

/** The position of each field of the `#handle{}` record. */
export const HANDLE = { router: 3, metrics: 4, owner: 5, isTraced: 6 };

/** Erlang for one field of an exchange's handle. */
export const handle = (exchange, field) =>
  `element(${HANDLE[field]}, hd(rabbit_json_handles:lookup(${resource('exchange', exchange)})))`;

export async function counter(broker, exchange, name) {
  return Number(await broker.eval(`rabbit_json_metrics:get(${handle(exchange, 'metrics')}, ${name})`));
}

export function assertNoCrash(broker) {
  assert.doesNotMatch(broker.log, /routing crashed|crasher:|Generic server .* terminating/);
}

/** The plugin's figures for the whole node. */
export async function usage(broker) {
  const answer = await broker.eval('rabbit_json_nif:usage()');
  const [jobs, reservedBytes, filterBytes, compiled] = answer.match(/\d+/g).map(Number);
  return { jobs, reservedBytes, filterBytes, compiled };
}

/** A new key for the example of a custom filter: the binding argument that trusts it, and the options that sign a body. */
export function signer() {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const key = Buffer.from(publicKey.export({ format: 'jwk' }).x, 'base64url').toString('base64');
  return {
    trusted: { 'x-json-custom': JSON.stringify({ name: 'signed', args: { public_key: key } }) },
    signed: (body) => ({
      headers: { 'x-signature': sign(null, Buffer.from(JSON.stringify(body)), privateKey).toString('base64') },
    }),
  };
}
