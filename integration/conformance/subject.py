"""The plugin under test, and the cluster and namespace in which it is tested."""

import contextlib
import functools
import os
from dataclasses import dataclass

from ..harness import manifests
from ..harness.cluster import Cluster, unique
from ..harness.plugin import Plugin, PluginError
from ..harness.provider import Provider


@dataclass
class Subject:
    """`patience` is how many seconds we wait for something that should end, before calling it a hang."""

    command: list | None
    package: str
    cluster: Cluster
    patience: float = 90

    @functools.cached_property
    def provider(self):
        """The process that most checks share."""
        return self.configured()

    @functools.cached_property
    def importer(self):
        """Another stack's process. An import in the same run would rightly take the object over."""
        return self.configured(stack="importer")

    @property
    def plugin(self):
        return self.provider.plugin

    def close(self):
        """End the shared processes. The next check that needs one starts another."""
        for name in "provider", "importer":
            if provider := vars(self).pop(name, None):
                provider.plugin.close()

    def launch(self, **options):
        """A process of the check's own, which has not been configured."""
        return Plugin(**self._launching, **options)

    def configured(self, stack="conformance"):
        return Provider(self.config, stack=stack, package=self.package, **self._launching)

    @property
    def _launching(self):
        """No check needs Helm or Kustomize, so a command gets PATH as it is, and neither is installed for it."""
        return {"command": self.command, "env": {"PATH": os.environ["PATH"]}} if self.command else {}

    @property
    def config(self):
        return {"kubeconfig": str(self.cluster.kubeconfig), "namespace": self.cluster.namespace}

    @property
    def provider_urn(self):
        return f"urn:pulumi:conformance::project::pulumi:providers:{self.package}::default"

    def declare(self, manifest, **options):
        return self.provider.resource(unique("resource"), manifest, **options)

    def create(self, manifest, **options):
        return self.provider.create(unique("resource"), manifest, **options)


def config_map(**data):
    return manifests.config_map(unique("settings"), **data)


def idle_deployment():
    return manifests.annotated(manifests.web(unique("web"), replicas=0), skipAwait="true")


@contextlib.contextmanager
def must_fail(what):
    """Yield a list that holds the PluginError once the block has raised it."""
    caught = []
    try:
        yield caught
    except PluginError as error:
        caught.append(error)
    assert caught, f"{what} succeeded"
