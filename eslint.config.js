import js from '@eslint/js';
import globals from 'globals';

const managementUi = [
  'NAVIGATION',
  'authorization_header',
  'current_vhost',
  'dispatcher_add',
  'render',
  'timer_interval',
];

export default [
  { ignores: ['build/', '**/target/'] },
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'no-var': 'error', 'prefer-const': 'error' } },
  { ignores: ['erlang/'], languageOptions: { globals: globals.node } },
  {
    files: ['erlang/**/*.js'],
    languageOptions: {
      globals: { ...globals.browser, ...Object.fromEntries(managementUi.map((name) => [name, 'readonly'])) },
    },
  },
];
