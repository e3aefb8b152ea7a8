root: true
extends: eslint:recommended
env: {browser: true, es6: true}
parserOptions: {ecmaVersion: 2020}
rules:
  eqeqeq: error
  max-len: [error, 100]
  no-eval: error
  no-var: error
  prefer-const: error
  quotes: [error, double, {avoidEscape: true}]
  semi: error
  # Users' text must stay text.
  no-restricted-properties:
    - error
    - {property: innerHTML}
    - {property: outerHTML}
    - {property: insertAdjacentHTML}
    - {object: document, property: write}
overrides:
  - {files: plugins/http/dashboard/*.js, parserOptions: {sourceType: module}}
