"""What a Chart keeps in state of its revisions. Every field is a part of the format."""

import base64
import json
import zlib

from msgspec import Struct, convert, field, to_builtins

from pulumi_resource_kube.charts.secret_fields import SecretFields
from pulumi_resource_kube.manifests.objects import Manifest
from pulumi_resource_kube.model.values import Object, Opaque, Secret, reveal
from pulumi_resource_kube.run.state import private_memo, remembering


class Digests(Struct, frozen=True):
    """Of the output without `lookup` and without random values, and of what it is made from."""

    install: str
    upgrade: str
    # It stays as it is while `files` means the same, in any checkout and any version of the digest.
    sources: str
    is_random: bool
    # Empty in state that has a digest of version 1, which is `sources`.
    files: str = ""
    # The `ChartRenderer.version` that gave the output.
    version: int = 1
    # Of the values that reach the output though no file names them. Empty in state from an earlier release.
    indirect_values: str = ""

    def same_chart(self, other: "Digests") -> bool:
        """`other` is from state."""
        # A change may hide inside something random, such as a certificate's host name.
        has_other_values = other.indirect_values not in ("", self.indirect_values)
        hidden = self.is_random and (self.sources != other.sources or has_other_values)
        return (self.install, self.upgrade) == (other.install, other.upgrade) and not hidden


class Output(Opaque, frozen=True):
    """What a revision deployed, and a sample of what the chart rendered after that, with `lookup`."""

    manifests: list[Manifest]
    fingerprint: str
    redrawn: dict[int, Object]

    @classmethod
    def unpack(cls, packed: str) -> "Output":
        manifests, fingerprint, redrawn = json.loads(zlib.decompress(base64.b64decode(packed)))
        return cls([Manifest(*each) for each in manifests], fingerprint, dict(redrawn))

    def pack(self) -> str:
        fields = [(each.body, each.origin) for each in self.manifests], self.fingerprint, list(self.redrawn.items())
        return base64.b64encode(zlib.compress(json.dumps(fields).encode())).decode()


class Surroundings(Struct, frozen=True):
    """What a rendering depended on, besides the chart, its values and the cluster's capabilities."""

    helm_version: str
    # A digest of each thing that `lookup` read, by its path in the API.
    lookups: dict[str, str]


class Memory(Struct, frozen=True, kw_only=True):
    """One secret among the component's outputs, written when a run has deployed all of it."""

    release: str
    revision: int
    digests: Digests
    # A digest of all that Helm was given.
    inputs: str
    # What the chart's own templates have added to the cluster's capabilities, which makes no new revision.
    own_capabilities: list[str]
    packed_output: str
    lasting_objects: list[Object] = field(name="witnesses")
    # The UIDs of the objects that have Helm's ownership marks.
    marked: list[str]
    has_delete_hooks: bool
    is_predecessors: bool
    # What the first stage of hooks calls the installation that it began.
    installation: str | None = None
    secret_fields: SecretFields | None = None
    # In these the chart renders as the output's sample has it. State from an earlier release has none.
    surroundings: Surroundings | None = None
    # Empty unless the chart draws at random and looks at others' objects. State from an earlier release has none.
    fingerprint_without_draws: str | None = None

    @classmethod
    def load(cls, outputs: Object) -> "Memory | None":
        private = reveal(private_memo(outputs))
        return convert(json.loads(private["chart"]), cls) if "chart" in private else None


class Draft(Struct, frozen=True):
    """A revision that a run has begun to deploy, kept so that the next run goes on with the same random values.

    A run that fails stores no outputs of the component, so the first stage of hooks stores it too.
    """

    release: str
    revision: int
    digests: Digests
    packed_output: str
    # As `ChartRenderer.drawn_from` gave it.
    drawn_from: str = ""

    @property
    def manifests(self) -> list[Manifest]:
        return Output.unpack(self.packed_output).manifests


def as_secret(record: Memory | Draft) -> Secret:
    return Secret(json.dumps(to_builtins(record), sort_keys=True))


def private_outputs(memory: Memory | None, draft: Draft | None = None) -> Object:
    return remembering({}, chart=memory and as_secret(memory), draft=draft and as_secret(draft))
