"""Resources made of other resources: manifests, kustomizations and charts."""
