"""A real Kubernetes control plane, the plugin as a black box, and the real Pulumi engine, all on loopback."""
