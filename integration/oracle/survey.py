"""Holding the tables of immutable fields and of defaults against a server, one field at a time."""

import contextlib
from collections import Counter
from dataclasses import dataclass, field

from integration.harness.client import ApiError
from integration.harness.cluster import unique
from integration.harness.manifests import merged
from integration.oracle.exceptions import deliberate_verdict, has_no_fixed_default, is_kept_by_import
from integration.oracle.fields import Walk, created_in_a_dry_run
from pulumi_resource_kube.diffing.compare import edits
from pulumi_resource_kube.diffing.defaults import with_defaults
from pulumi_resource_kube.diffing.immutable import forces_replacement
from pulumi_resource_kube.diffing.importing import authored_inputs
from pulumi_resource_kube.kinds.catalog import rules_of
from pulumi_resource_kube.model.paths import format_path, value_at
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.model.values import MISSING
from pulumi_resource_kube.ownership.managers import authored_fields
from pulumi_resource_kube.schema.builtin import builtin_shape

# What a dry-run create lets through and an apply does not: items without keys, or a port that the dry run made up.
_CANNOT_BE_APPLIED = 500
_NAMED_BY_SPEC = {"APIService", "CustomResourceDefinition", "IPAddress"}


@dataclass
class Survey:
    """Each list holds one line for each disagreement with the server."""

    cluster: object
    counts: Counter = field(default_factory=Counter)
    missed_replacements: list = field(default_factory=list)
    needless_replacements: list = field(default_factory=list)
    wrong_defaults: list = field(default_factory=list)
    wrong_imports: list = field(default_factory=list)
    unexercised: list = field(default_factory=list)

    def cover(self, name, subject, wanted):
        def is_wanted(path):
            return all(a == b for a, b in zip(subject.only, path, strict=False)) and wanted(path)

        idle, checked = [], set()
        for found in Walk(self.cluster, is_wanted).fields(subject.manifest):
            for variant in found.variants:
                # Most variants are shared with the next field, as the object without it.
                if (uid := variant.stored["metadata"]["uid"]) not in checked:
                    checked.add(uid)
                    self._check_defaults(f"{name}: {found}", variant)
                    self._check_import(f"{name}: {found}", variant)
            if found.is_exercised:
                self.counts["fields"] += 1
                self._check_field(name, found, subject.status)
                idle = [above for above in idle if found.path[: len(above.path)] != above.path]
            else:
                idle.append(found)
        self.unexercised += [f"{name}: {found}" for found in idle]

    def _check_field(self, name, found, status):
        first, *between, last = found.variants
        refused_before = self.counts["refused"]
        for old in (first, last, *between):
            with self._existing(old.manifest, status) as live:
                for new in found.variants if live else ():
                    self._check_edit(name, found, old.manifest, new.manifest, live)
            if old is last and self.counts["refused"] == refused_before:
                break

    def _check_edit(self, name, found, old, new, live):
        kind = Kind.of(live)
        changed = list(edits(old, new, builtin_shape(kind), live))
        if not changed:
            return
        replacing = any(forces_replacement(kind, edit, live, new) for edit in changed)
        error = self._error(merged(new, {"metadata": {"name": live["metadata"]["name"]}}))
        if error and error.code == _CANNOT_BE_APPLIED:
            return
        refusal = error and error.message[:300]
        expected = deliberate_verdict(changed, live, new)
        self.counts["deliberate" if expected is not None else "refused" if refusal else "accepted"] += 1
        if expected is None:
            expected = refusal is not None
        line = f"{name}: {found} from {value_at(old, found.path)} to {value_at(new, found.path)}"
        if expected and not replacing:
            self.missed_replacements.append(f"{line}: {refusal}")
        elif replacing and not expected:
            self.needless_replacements.append(line)

    def _error(self, manifest):
        try:
            self.cluster.apply(manifest, dryRun="All", force=True)
        except ApiError as error:
            return error
        return None

    def _check_defaults(self, name, variant):
        """Every default that we expect is one that the server stored."""
        manifest = variant.manifest
        shape = builtin_shape(Kind.of(manifest))
        expected = with_defaults(manifest, shape, rules_of(manifest))
        declared = {edit.path for edit in edits(manifest, variant.stored, shape) if edit.old is not MISSING}
        self.wrong_defaults += [
            f"{name}: {format_path(edit.path)} is {edit.new}, not {edit.old}"
            for edit in edits(expected, variant.stored, shape)
            if edit.old is not MISSING and edit.path not in declared and not has_no_fixed_default(edit.path)
        ]

    def _check_import(self, name, variant):
        """An import adds nothing to what was written, and makes the same object."""
        stored, shape = variant.stored, builtin_shape(Kind.of(variant.stored))
        self.counts["imports"] += 1
        inputs = authored_inputs(stored, authored_fields(stored), shape)
        written = merged(variant.manifest, {"metadata": {"namespace": stored["metadata"].get("namespace")}})
        differences = list(edits(written, inputs, shape))
        self.wrong_imports += [
            f"{name}: gained {format_path(edit.path)} = {edit.new}"
            for edit in differences
            if edit.old is MISSING and not edit.shape.required and not is_kept_by_import(edit.path)
        ]
        if any(edit.old is not MISSING for edit in differences):
            again = created_in_a_dry_run(self.cluster, inputs)
            if not again or _essence(again, shape) != _essence(stored, shape):
                self.wrong_imports.append(f"{name}: lost {[format_path(edit.path) for edit in differences]}")

    @contextlib.contextmanager
    def _existing(self, manifest, status):
        is_named_by_spec = manifest["kind"] in _NAMED_BY_SPEC
        try:
            live = self.cluster.apply(merged(manifest, {} if is_named_by_spec else {"metadata": {"name": unique("a")}}))
        except ApiError as error:
            if error.code != _CANNOT_BE_APPLIED:
                raise
            yield None
            return
        if status:
            live = self.cluster.patch(live, {"status": status}, subresource="status", manager="controller")
        elif live["kind"] == "CustomResourceDefinition":
            live = self.cluster.wait_for(live, _is_established)
        try:
            yield live
        finally:
            self.cluster.delete(live, wait=is_named_by_spec, gracePeriodSeconds=0)


def _is_established(crd):
    return any(c["type"] == "Established" and c["status"] == "True" for c in crd["status"].get("conditions") or ())


def _essence(stored, shape):
    """The object with its defaults, but without what the server makes up anew each time."""
    return with_defaults(authored_inputs(stored, None, shape), shape, rules_of(stored))
