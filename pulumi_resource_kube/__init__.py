"""A native Pulumi resource provider for Kubernetes."""

__version__ = "0.1.0"
