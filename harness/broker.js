// Throwaway brokers on loopback, with their own data, cookie, epmd and ports.

import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { copyFileSync, existsSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { ROOT, eventually, freePorts, run, scratchFolder, tethered, tool } from './process.js';

export const PLUGIN = 'rabbitmq_json_exchange';
/** An unpacked broker to use in place of an installed series, with the Erlang on PATH. */
const HOME = process.env.RABBITMQ_HOME && resolve(process.env.RABBITMQ_HOME);
export const SERIES = HOME ? versionOf(HOME) : (process.env.SERIES ?? '4.2.5');

/** @param {string} home */
function versionOf(home) {
  const [version] = readdirSync(join(home, 'plugins')).flatMap((name) => /^rabbit-(\d[\d.]*)/.exec(name)?.[1] ?? []);
  if (!version) throw new Error(`${home} is not an unpacked broker: it has no plugins/rabbit-VERSION`);
  return version;
}

/**
 * @typedef {object} Options
 * @property {string} [series]  the version of RabbitMQ
 * @property {string[]} [plugins]  those that are enabled
 * @property {string} [config]  more lines for rabbitmq.conf
 * @property {string} [archives]  the folder of the plugin's archive, if not the one that was just built
 * @property {string} [flags]  more arguments for the Erlang VM
 * @property {Record<string, string>} [env]  more environment variables
 */

/** The broker's folder, and a PATH that has its Erlang. */
export function installation(series = SERIES) {
  if (HOME && series === SERIES) return { home: HOME, PATH: process.env.PATH };
  const prefix = tool(`rabbitmq-${series}`);
  return { home: join(prefix, 'lib/rabbitmq'), PATH: `${prefix}/bin:${prefix}/lib/erlang/bin:${process.env.PATH}` };
}

/** What the nodes of one cluster share. */
class Site {
  folder = scratchFolder();

  /** @param {Awaited<ReturnType<typeof freePorts>>} claim @param {string} series */
  constructor(claim, series) {
    const { home, PATH } = installation(series);
    this.home = home;
    this.claim = claim;
    const inherited = Object.entries(process.env).filter(([name]) => !/^(RABBITMQ_|ERL_|XDG_CONFIG)/.test(name));
    this.env = {
      ...Object.fromEntries(inherited),
      PATH,
      HOME: this.folder.path,
      LC_ALL: 'C.UTF-8',
      ERL_EPMD_ADDRESS: '127.0.0.1',
      ERL_EPMD_PORT: String(claim.ports[0]),
    };
    writeFileSync(join(this.folder.path, '.erlang.cookie'), randomUUID(), { mode: 0o400 });
    this.epmd = tethered(['epmd'], { env: this.env });
  }

  close() {
    this.epmd.stdin.end();
    this.claim.release();
    this.folder.remove();
  }
}

export class Broker {
  /** What has arrived of the node's log. */
  log = '';
  /** @type {import('node:child_process').ChildProcessWithoutNullStreams | undefined} */
  #server;

  /** @param {Options} [options] */
  static async start(options) {
    return (await Broker.cluster(1, options))[0];
  }

  /** @param {number} size @param {Options} [options] */
  static async cluster(size, options = {}) {
    const site = new Site(await freePorts(), options.series ?? SERIES);
    const nodes = [];
    for (let n = 0; n < size; n++) nodes.push(new Broker(`node${n}`, site, await freePorts(), options));
    try {
      await Promise.all(nodes.map((node) => node.boot()));
      for (const node of nodes.slice(1)) {
        await node.ctl('stop_app');
        await node.ctl('join_cluster', nodes[0].name);
        await node.ctl('start_app');
      }
    } catch (error) {
      await Promise.all(nodes.map((node) => node.destroy()));
      throw error;
    }
    return nodes;
  }

  /**
   * @param {string} name
   * @param {Site} site
   * @param {Awaited<ReturnType<typeof freePorts>>} claim
   * @param {Options} options
   */
  constructor(name, site, claim, { plugins = [PLUGIN], config = '', flags = '', env, archives }) {
    const [amqp, distribution, management, prometheus, mqtt, stomp, firstOfCli, , lastOfCli] = claim.ports;
    this.site = site;
    this.claim = claim;
    this.name = `${name}@localhost`;
    this.folder = join(site.folder.path, name);
    this.ports = { amqp, management, prometheus, mqtt, stomp };
    this.url = `amqp://guest:guest@127.0.0.1:${amqp}`;
    this.managementUrl = `http://guest:guest@127.0.0.1:${management}`;
    const loopback = '-kernel inet_dist_use_interface {127,0,0,1}';
    this.env = {
      ...site.env,
      RABBITMQ_NODENAME: this.name,
      RABBITMQ_DIST_PORT: String(distribution),
      RABBITMQ_CTL_DIST_PORT_MIN: String(firstOfCli),
      RABBITMQ_CTL_DIST_PORT_MAX: String(lastOfCli),
      // To find a plugin's command it makes 50,000 file calls, each a round trip between two threads.
      RABBITMQ_CTL_ERL_ARGS: `${loopback} +sbwt very_short +sbwtdcpu none +sbwtdio very_short`,
      RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: `${loopback} ${flags}`,
      RABBITMQ_CONF_ENV_FILE: this.file('rabbitmq-env.conf'),
      RABBITMQ_CONFIG_FILE: this.file('rabbitmq.conf'),
      RABBITMQ_ENABLED_PLUGINS_FILE: this.file('enabled_plugins'),
      RABBITMQ_PLUGINS_DIR: `${site.home}/plugins:${this.file('plugins')}`,
      RABBITMQ_MNESIA_BASE: this.file('data'),
      RABBITMQ_PID_FILE: this.file('pid'),
      RABBITMQ_LOG_BASE: this.file('log'),
      ...env,
    };
    this.install(archives);
    writeFileSync(this.file('enabled_plugins'), `[${plugins}].`);
    this.configure(config);
  }

  /** @param {string} name */
  file(name) {
    return join(this.folder, name);
  }

  /** Replaces the archives, as of the next boot. @param {string} [folder] */
  install(folder) {
    rmSync(this.file('plugins'), { recursive: true, force: true });
    mkdirSync(this.file('plugins'), { recursive: true });
    for (const from of [folder ?? join(ROOT, 'plugins'), join(ROOT, 'build/examples')].filter(existsSync)) {
      for (const archive of readdirSync(from).filter((file) => file.endsWith('.ez'))) {
        copyFileSync(join(from, archive), this.file(`plugins/${archive}`));
      }
    }
  }

  /** Takes effect at the next boot. @param {string} config */
  configure(config) {
    const { amqp, management, prometheus, mqtt, stomp } = this.ports;
    const lines = [
      `listeners.tcp.1 = 127.0.0.1:${amqp}`,
      `mqtt.listeners.tcp.1 = 127.0.0.1:${mqtt}`,
      `stomp.listeners.tcp.1 = 127.0.0.1:${stomp}`,
      'management.tcp.ip = 127.0.0.1',
      `management.tcp.port = ${management}`,
      'prometheus.tcp.ip = 127.0.0.1',
      `prometheus.tcp.port = ${prometheus}`,
      'log.console = true',
      'log.console.use_colors = off',
      `log.file = ${this.file('rabbitmq.log')}`,
      config,
    ];
    writeFileSync(this.file('rabbitmq.conf'), `${lines.join('\n')}\n`);
  }

  /** The id of the Erlang VM's process. */
  get pid() {
    return Number(readFileSync(this.file('pid'), 'utf8'));
  }

  /** @returns {Promise<void>} */
  boot() {
    const server = tethered([this.#program('rabbitmq-server')], { env: this.env, cwd: this.folder });
    const start = this.log.length;
    this.#server = server;
    return new Promise((succeed, reject) => {
      const fail = () => reject(new Error(`${this.name} did not boot:\n${this.log.slice(start).slice(-6000)}`));
      const timer = setTimeout(fail, 120_000).unref();
      let booted = false;
      server.on('close', fail);
      for (const stream of [server.stdout, server.stderr]) {
        stream.setEncoding('utf8').on('data', (text) => {
          this.log += text;
          booted ||= this.log.includes('Server startup complete', start);
          if (booted) succeed(clearTimeout(timer));
        });
      }
    });
  }

  /** @param {'SIGTERM' | 'SIGKILL'} [signal]  the first shuts down cleanly */
  async stop(signal = 'SIGTERM') {
    const server = this.#server;
    if (!server || server.signalCode) return;
    const closed = once(server, 'close');
    if (signal === 'SIGKILL') server.stdin.end();
    else process.kill(this.pid, signal);
    await closed;
  }

  async restart() {
    await this.stop();
    await this.boot();
  }

  /** Ends the node, and what it shares with the rest of its cluster. */
  async destroy() {
    await this.stop('SIGKILL');
    this.claim.release();
    this.site.close();
  }

  /** @param {string} name */
  #program(name) {
    return join(this.site.home, 'sbin', name);
  }

  /** Writes a script that runs one of the broker's programs against this node. @param {string} program */
  wrapper(program) {
    const own = Object.entries(this.env).filter(([name, value]) => process.env[name] !== value);
    const words = [...own.map(([name, value]) => `${name}=${value}`), this.#program(program)];
    const quoted = words.map((word) => `'${word.replaceAll("'", "'\\''")}'`);
    writeFileSync(this.file(program), `#!/bin/sh\nexec env ${quoted.join(' ')} "$@"\n`, { mode: 0o700 });
    return this.file(program);
  }

  /** @param {string} program  such as rabbitmqctl @param {string[]} args */
  attempt(program, ...args) {
    return run([this.#program(program), ...args], { env: this.env, cwd: this.folder });
  }

  /** @param {string} program @param {string[]} args */
  async #succeed(program, args) {
    const { code, stdout, stderr } = await this.attempt(program, ...args);
    if (code !== 0) throw new Error(`${program} ${args.join(' ')} exited with ${code}:\n${stdout}${stderr}`);
    return stdout.trim();
  }

  /** @param {string[]} args */
  ctl(...args) {
    return this.#succeed('rabbitmqctl', args);
  }

  /** @param {string[]} args */
  plugins(...args) {
    return this.#succeed('rabbitmq-plugins', args);
  }

  /**
   * Evaluates Erlang on the node, and gives the value as `rabbitmqctl eval` would, without its second to start.
   * @param {string} expressions  in ASCII
   */
  async eval(expressions) {
    const { stdout, stderr } = await run(
      ['erl_call', '-sname', this.name, '-R', '-e', '-fetch_stdout'],
      { env: this.env },
      `io:format("~p~n", [begin ${expressions} end]).\n`,
    );
    // It exits with 0 after an exception too. What io:format returned comes last.
    const value = /^(.*)\n\{ok, ok\}$/s.exec(stdout)?.[1];
    if (value === undefined) throw new Error(`${expressions} failed on ${this.name}:\n${stdout}${stderr}`);
    return value;
  }

  /** The log, once all that the node has logged so far has arrived. */
  async logged() {
    const mark = randomUUID();
    await this.eval(`logger:warning("${mark}")`);
    await eventually(() => assert.ok(this.log.includes(mark), 'the log does not arrive'));
    return this.log;
  }

  /**
   * Calls the management API.
   * @param {string} method @param {string} path @param {unknown} [body] @param {string} [login] @param {AbortSignal} [signal]
   */
  async api(method, path, body, login = 'guest:guest', signal) {
    const response = await fetch(`http://127.0.0.1:${this.ports.management}/api/${path}`, {
      method,
      signal,
      headers: {
        'content-type': 'application/json',
        connection: 'close',
        ...(login && { authorization: `Basic ${btoa(login)}` }),
      },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });
    const text = await response.text();
    return { status: response.status, body: text && JSON.parse(text) };
  }
}
