"""A black-box suite for any build of the provider. It speaks only gRPC to the plugin. See docs/testing.md."""
