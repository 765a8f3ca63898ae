import assert from 'node:assert/strict';
import { mkdirSync, readdirSync, utimesSync, writeFileSync } from 'node:fs';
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
