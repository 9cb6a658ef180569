"""What each of the engine's verbs means for a Kubernetes object, one file per verb."""
