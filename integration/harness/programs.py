"""Declaring resources in an inline Python program, with no generated SDK. Keywords are pulumi.ResourceOptions."""

import pulumi

from .provider import as_stack_config, token_of
from .wire import Secret, map_children

_USUAL_OUTPUTS = dict.fromkeys(["metadata", "spec", "status", "data"])


def declare(name, manifest, *, token=None, patch=False, **options):
    """Register any object. Its top-level fields, `metadata` and `status` among them, are attributes of the result."""
    token = token or token_of(manifest, patch=patch)
    return pulumi.CustomResource(token, name, _USUAL_OUTPUTS | _inputs(manifest), pulumi.ResourceOptions(**options))


def declare_component(token, name, inputs, *, outputs=("resources",), **options):
    """Register a component that the plugin constructs. `outputs` become attributes of the result."""
    properties = dict.fromkeys(outputs) | _inputs(inputs)
    return pulumi.ComponentResource(token, name, properties, pulumi.ResourceOptions(**options), remote=True)


def declare_provider(name, config, **options):
    settings = {
        key: value if isinstance(value, pulumi.Output) else as_stack_config(value) for key, value in config.items()
    }
    return pulumi.ProviderResource("kube", name, _inputs(settings), pulumi.ResourceOptions(**options))


def declaring(manifests):
    """A program that declares each manifest of a dict under its key."""

    def program():
        for name, manifest in manifests.items():
            declare(name, manifest)

    return program


def _inputs(value):
    return pulumi.Output.secret(_inputs(value.value)) if isinstance(value, Secret) else map_children(_inputs, value)
