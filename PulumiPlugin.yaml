# Lets Pulumi run the provider from this folder or its git URL, through __main__.py.
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: venv
