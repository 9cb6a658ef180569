"""The objects of a CRD's kind, and what they lose when it goes or its schema narrows."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from pulumi_resource_kube.kinds.rules import Contents, Loss, Rewrite, StoredData
from pulumi_resource_kube.model.paths import Path, format_path
from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.model.values import UNKNOWN, Object, dig, maps_in

_KEEPS_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
_OF_EVERY_OBJECT = ("apiVersion", "kind", "metadata")
_MOST_FIELDS = 3
# What the server prunes by where it has no schema, as under `additionalProperties: true`.
_NO_FIELDS: Object = {}


def declared_versions(crd: Object) -> dict[str, Object] | None:
    """By name. None until the names are known."""
    versions = dig(crd, "spec", "versions")
    if not isinstance(versions, list) or UNKNOWN in versions:
        return None
    by_name = {version.get("name", ""): version for version in maps_in(versions)}
    return None if UNKNOWN in by_name else by_name


def dropped_versions(live: Object, wanted: Object) -> list[str]:
    declared = declared_versions(wanted)
    return [] if declared is None else [name for name in declared_versions(live) or () if name not in declared]


def stored_versions(crd: Object) -> list[str]:
    return list(dig(crd, "status", "storedVersions", default=()))


def has_webhook(crd: Object) -> bool:
    return dig(crd, "spec", "conversion", "strategy") not in (None, "None")


def _lost_in_delete(crd: Object, successors: Sequence[Object]) -> Loss | None:
    if not dig(crd, "status", "acceptedNames", "kind"):
        return None
    if not (served := served_versions(crd)):
        return f"it serves no version, so any {crd['spec']['names']['kind']} objects that it stores cannot be counted"
    return Contents(kind_at(crd, served[0]), None, "would be deleted with it")


def _lost_in_update(rewrite: Rewrite) -> Iterator[Contents]:
    """The server prunes from every object the fields that its schema no longer has."""
    live = rewrite.live
    declared = declared_versions(rewrite.after) or {}
    served = served_versions(live)
    outcome = "would lose values in fields that the new schema lacks"
    for version in sorted(live["spec"]["versions"], key=lambda each: not each["storage"]):
        successors = [each for name, each in declared.items() if name == version["name"] and version["served"]]
        if _moves_unconverted(rewrite, version):
            successors += [each for each in declared.values() if each.get("storage") is True and each not in successors]
        for successor in successors:
            if not _narrows(_schema(version), _schema(successor)):
                continue
            if version["served"]:
                yield Contents(kind_at(live, version), None, outcome, partial(_with_pruned_fields, _schema(successor)))
            elif served and dropped_versions(live, rewrite.after):
                doubt = (
                    f"may have values that {successor['name']} lacks, unseen until {version['name']} is served again"
                )
                yield Contents(kind_at(live, served[0]), None, doubt)


def _moves_unconverted(rewrite: Rewrite, version: Object) -> bool:
    """Whether objects in this version will pass through the schema of the new storage version, with no webhook."""
    live, after = rewrite.live, rewrite.after
    dropped = dropped_versions(live, after)
    # A version is dropped only after every object has been rewritten, and a webhook stays until then.
    if has_webhook(after) or (has_webhook(live) and version["name"] in dropped):
        return False
    return bool(version["storage"] or (dropped and version["name"] in stored_versions(live)))


def _given_up(rewrite: Rewrite) -> Iterator[Contents]:
    if (declared := declared_versions(rewrite.after)) is None:
        return
    for version in served_versions(rewrite.live):
        if not dig(declared, version["name"], "served"):
            yield Contents(kind_at(rewrite.live, version), None, f"will no longer be served as {version['name']}")


def _narrows(old: Any, new: Any) -> bool:
    """Whether any object at all could lose a value, and so whether they are worth listing."""
    new = _NO_FIELDS if new is True else new
    if not (isinstance(old, dict) and isinstance(new, dict)) or new.get("properties") is UNKNOWN:
        return False
    any_key = new.get("additionalProperties")
    for name, field in old.get("properties", {}).items():
        kept = dig(new, "properties", name, default=any_key)
        if _narrows(field, kept) or (kept in (None, False) and not new.get(_KEEPS_UNKNOWN)):
            return True
    if old.get(_KEEPS_UNKNOWN) and old != new:
        return True  # What it left open may now have a schema of its own.
    if old.get("additionalProperties") and not (new.get(_KEEPS_UNKNOWN) or any_key):
        return True
    return _narrows(old.get("additionalProperties"), any_key) or _narrows(old.get("items"), _of_items(new))


def _of_items(schema: Object) -> Any:
    """A list that is stored where the schema has something else is pruned too."""
    return schema.get("items", None if schema.get(_KEEPS_UNKNOWN) else _NO_FIELDS)


def _with_pruned_fields(schema: Object, obj: Object) -> str | None:
    fields = [format_path(path) for path in _pruned(obj, schema, ())]
    return f"{Ref.of(obj).id}: {' and '.join(fields[:_MOST_FIELDS])}" if fields else None


def _pruned(value: Any, schema: Any, path: Path) -> Iterator[Path]:
    schema = _NO_FIELDS if schema is True else schema
    if not isinstance(schema, dict) or UNKNOWN in schema.values():
        return
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from _pruned(item, _of_items(schema), (*path, index))
    if not isinstance(value, dict):
        return
    is_object = not path or schema.get("x-kubernetes-embedded-resource")
    for key, item in value.items():
        if is_object and key in _OF_EVERY_OBJECT:
            continue
        field = dig(schema, "properties", key, default=schema.get("additionalProperties"))
        if field not in (None, False):
            yield from _pruned(item, field, (*path, key))
        elif not schema.get(_KEEPS_UNKNOWN):
            yield (*path, key)


def served_versions(crd: Object) -> list[Object]:
    """The storage version first."""
    return sorted((each for each in crd["spec"]["versions"] if each["served"]), key=lambda each: not each["storage"])


def kind_at(crd: Object, version: Object) -> Kind:
    return Kind(crd["spec"]["group"], version["name"], crd["spec"]["names"]["kind"])


def _schema(version: Object) -> Any:
    return dig(version, "schema", "openAPIV3Schema")


CUSTOM_OBJECTS = StoredData(_lost_in_delete, is_others=True, lost_in_update=_lost_in_update, given_up=_given_up)
