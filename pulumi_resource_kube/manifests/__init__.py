"""Reading and writing manifests, as kubectl understands them."""
