import js from '@eslint/js';

export default [
  js.configs.recommended,
  // The type checker knows every name, in the browser and in Node.js alike.
  { rules: { 'no-undef': 'off', 'no-shadow': 'error', eqeqeq: 'error', 'prefer-const': 'error' } },
  {
    // The page's files are joined into one script, so each may define what only another uses.
    files: ['libdump/**'],
    languageOptions: { sourceType: 'script' },
    rules: { 'no-unused-vars': ['error', { vars: 'local' }] },
  },
];
