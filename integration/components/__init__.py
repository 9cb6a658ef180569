"""YAML, Kustomize and Helm, against the real programs."""
