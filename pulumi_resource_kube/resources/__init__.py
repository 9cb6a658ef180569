"""What has a lifecycle: objects, patches, rendered files, Helm releases and hooks, each a class with the same verbs."""
