"""Tests and tools that run against the real Pulumi engine and a real Kubernetes control plane."""
