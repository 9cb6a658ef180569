name: hello
description: A web server that serves a greeting from a ConfigMap
runtime:
  name: python
  options:
    virtualenv: venv
