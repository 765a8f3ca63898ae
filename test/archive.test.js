import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { test } from 'node:test';
import { installation } from '../harness/broker.js';
import { ROOT, run, scratchFolder } from '../harness/process.js';
import { BOUNDED } from './support.js';

test('an archive can be unpacked whichever second it was built in', BOUNDED, async (t) => {
  const { path, remove } = scratchFolder();
  t.after(remove);
  mkdirSync(`${path}/app/ebin`, { recursive: true });
  writeFileSync(`${path}/app.src`, '{application, app, []}.');
  for (let second = 0; second < 60; second++) {
    writeFileSync(`${path}/app/${second}`, '');
    utimesSync(`${path}/app/${second}`, 1_800_000_000 + second, 1_800_000_000 + second);
  }
  const rule = `probe: ; $(call package,${path}/app.src,${path}/app,any,${path}/app.ez)`;
  const built = await run(['make', '--eval', rule, 'probe'], { cwd: ROOT });
  assert.equal(built.code, 0, built.stderr);

  const unzip = `{ok, _} = zip:unzip("app.ez", [{cwd, "unpacked"}]), halt().`;
  const { code, stdout } = await run(['erl', '-noshell', '-eval', unzip], {
    cwd: path,
    env: { ...process.env, PATH: installation().PATH },
  });
  assert.equal(code, 0, stdout);
  assert.equal(readdirSync(`${path}/unpacked/app`).length, 61);
});

test("the source compiles without OTP's headers, which the official image deletes", BOUNDED, async (t) => {
  const [{ path, remove }, { home, PATH }] = [scratchFolder(), installation()];
  t.after(remove);
  const script = `
    cp -rs "$(erl -noshell -eval 'io:put_chars(code:root_dir()), halt().')" otp
    find otp -type d -name include -prune -exec rm -r {} +
    export ERL_ROOTDIR="$PWD/otp"
    echo '-module(probe). -include_lib("kernel/include/logger.hrl").' > probe.erl
    if erlc probe.erl; then exit 1; fi
    erlc -Werror -pa "$0/build/cli" "$0"/erlang/src/*.erl`;
  const { code, stdout } = await run(['sh', '-ec', script, ROOT], {
    cwd: path,
    env: { ...process.env, PATH, ERL_LIBS: `${home}/plugins` },
  });
  assert.equal(code, 0, stdout);
});

const canMount = (await run(['unshare', '-rm', 'mount', '-t', 'tmpfs', 'none', tmpdir()])).code === 0;

test('on a noexec mount, the error says so', { ...BOUNDED, skip: !canMount && 'it may not mount' }, async (t) => {
  const { path, remove } = scratchFolder();
  t.after(remove);
  const load = `{error, Text} = rabbit_json_nif:load("${path}/data"), io:put_chars(Text), halt().`;
  const script = `python3 -m zipfile -e "$0"/plugins/*.ez "$1/app" && mkdir "$1/data" && mount -t tmpfs -o noexec none "$1/data" && erl -noshell -eval "$2"`;
  const env = { ...process.env, PATH: installation().PATH, ERL_LIBS: `${path}/app:${installation().home}/plugins` };
  const { stdout } = await run(['unshare', '-rm', 'sh', '-c', script, ROOT, path, load], { cwd: path, env });
  assert.match(stdout, /data is probably mounted noexec: set RABBITMQ_PLUGINS_EXPAND_DIR/);
});
