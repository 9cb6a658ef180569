"""The `pulumi.com/*` annotations that steer one resource."""

import functools
from collections.abc import Container, Iterator
from typing import Any

from msgspec import Struct, convert, field
from msgspec.structs import fields

from pulumi_resource_kube.model.errors import InputError
from pulumi_resource_kube.model.paths import format_path
from pulumi_resource_kube.model.spelling import nearest
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig, opened, reveal

PREFIX = "pulumi.com/"
SKIP_AWAIT = "pulumi.com/skipAwait"
WAIT_FOR = "pulumi.com/waitFor"
FAIL_WHEN = "pulumi.com/failWhen"
TIMEOUT_SECONDS = "pulumi.com/timeoutSeconds"
DELETION_PROPAGATION = "pulumi.com/deletionPropagationPolicy"
REPLACE_UNREADY = "pulumi.com/replaceUnready"
PATCH_FORCE = "pulumi.com/patchForce"
PATCH_FIELD_MANAGER = "pulumi.com/patchFieldManager"
ALLOW_DATA_LOSS = "pulumi.com/allowDataLoss"
ROLL_WORKLOADS = "pulumi.com/rollWorkloads"
ROLLBACK_ON_FAILURE = "pulumi.com/rollbackOnFailure"
ADOPT_UID = "pulumi.com/adoptUID"
STRICT_DRIFT = "pulumi.com/strictDrift"

# The provider writes these.
AUTONAMED = "pulumi.com/autonamed"
HELD_BY = "pulumi.com/heldBy"
FORMER_UIDS = "pulumi.com/formerUids"
SAVED_COPY = "pulumi.com/savedCopy"
# And this one, on a pod template.
ROLLED_FOR = "pulumi.com/rolledFor"

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
MANAGED_BY_LABEL = "app.kubernetes.io/managed-by"
LONGEST_MANAGER_BYTES = 128

_EXPECTED = {
    WAIT_FOR: "text such as condition=Ready",
    FAIL_WHEN: "text such as condition=Failed",
    TIMEOUT_SECONDS: 'a whole number of seconds above zero, in quotes, such as "300"',
    DELETION_PROPAGATION: "foreground, background or orphan",
    PATCH_FIELD_MANAGER: f"printable text of at most {LONGEST_MANAGER_BYTES} bytes",
    ADOPT_UID: "the metadata.uid of the object to adopt",
}


class Options(Struct, frozen=True, kw_only=True, rename="camel"):
    """A field is filled from the annotation of its name. None leaves the choice to the provider's settings."""

    skip_await: bool = False
    wait_for: str | None = None
    fail_when: str | None = None
    timeout_seconds: int | None = None
    propagation: str | None = field(default=None, name="deletionPropagationPolicy")
    replace_unready: bool = False
    patch_force: bool | None = None
    field_manager: str | None = field(default=None, name="patchFieldManager")
    replace_crd: bool | None = field(default=None, name="replaceCRD")
    allow_data_loss: bool | None = None
    roll_workloads: bool = False
    rollback_on_failure: bool | None = None
    adopt_uid: str | None = field(default=None, name="adoptUID")
    strict_drift: bool | None = None
    autonamed: bool = False


ALL = (*(PREFIX + option.encode_name for option in fields(Options)), HELD_BY, FORMER_UIDS, SAVED_COPY)


def annotation_path(name: str) -> str:
    return format_path(("metadata", "annotations", name))


def options_of(obj: Object) -> Options:
    """Lenient, because stored inputs may come from another provider or from drift: a bad value counts as unset."""
    return _options(dig(obj, "metadata", "annotations"))


def declared_options(marked: Object) -> Options:
    """The same from inputs that still have their secret markers."""
    return _options(reveal(dig(opened(marked.get("metadata")), "annotations")))


def _options(annotations: Any) -> Options:
    return _parsed(*[entry for entry in _ours(annotations).items() if isinstance(entry[1], str)])


@functools.lru_cache(maxsize=256)
def _parsed(*given: tuple[str, str]) -> Options:
    """Every step of a verb asks, and the objects of a stack have few different answers."""
    parsed = {name.removeprefix(PREFIX): _parse(name, value) for name, value in given}
    return convert({name: value for name, value in parsed.items() if value is not None}, Options)


def refuse_reserved_annotations(obj: Object) -> None:
    for name in _ours(dig(obj, "metadata", "annotations")):
        if name in (HELD_BY, FORMER_UIDS, SAVED_COPY):
            raise InputError(annotation_path(name), "the provider writes this annotation. Remove it from the program.")


def annotation_mistakes(obj: Object) -> Iterator[InputError]:
    """Each bad value, and each near miss of one of our names. Other tools use the prefix too."""
    for name, value in _ours(dig(obj, "metadata", "annotations")).items():
        if name not in ALL:
            known = [option.removeprefix(PREFIX) for option in ALL]
            if meant := nearest(name.removeprefix(PREFIX), known, cutoff=0.75):
                yield InputError(annotation_path(name), f"there is no such annotation. Did you mean {PREFIX}{meant}?")
        elif _parse(name, value) is None:
            expected = _EXPECTED.get(name, 'the text "true" or "false", in quotes')
            yield InputError(annotation_path(name), f"must be {expected}.")


def without_adopt_uid(obj: Object) -> Object:
    """It steers Create alone and is no part of the object, so adding or removing it is no change."""
    is_given = isinstance(dig(obj, "metadata", "annotations", ADOPT_UID), str)
    return without_options(obj, [ADOPT_UID]) if is_given else obj


def without_options(obj: Object, names: Container[str] = ALL) -> Object:
    metadata = dict(obj["metadata"])
    annotations = {name: value for name, value in metadata.pop("annotations", {}).items() if name not in names}
    return obj | {"metadata": metadata | ({"annotations": annotations} if annotations else {})}


def _ours(annotations: Any) -> Object:
    if not isinstance(annotations, dict):
        return {}
    return {name: value for name, value in annotations.items() if name.startswith(PREFIX) and value is not UNKNOWN}


def _parse(name: str, value: Any) -> Any:
    if not isinstance(value, str) or not (text := value.strip()):
        return None
    if name in (WAIT_FOR, FAIL_WHEN, ADOPT_UID):
        return text
    if name == TIMEOUT_SECONDS:
        return int(text) or None if text.isascii() and text.isdigit() and len(text) < 10 else None
    if name == DELETION_PROPAGATION:
        return text.title() if text.lower() in ("foreground", "background", "orphan") else None
    if name == PATCH_FIELD_MANAGER:
        return value if value.isprintable() and len(value.encode()) <= LONGEST_MANAGER_BYTES else None
    return {"true": True, "false": False}.get(text.lower())
