import jsonpatch
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulumi_resource_kube.model.annotations import HELD_BY, LAST_APPLIED
from pulumi_resource_kube.ownership.entries import Entry, entries_of, fields_of
from pulumi_resource_kube.ownership.fieldset import field_path
from pulumi_resource_kube.ownership.managers import Ownership, earlier_writers, is_by_hand
from pulumi_resource_kube.ownership.migration import entries_patch, migrated_entries

US = "pulumi-kube/project/stack/web-0a1b2c3d"
NEW = Ownership(holder=US, manager=US)
KNOWN = ["kubectl-client-side-apply", "before-first-apply", "pulumi-kubernetes", "pulumi-kubernetes.exe"]
OTHERS = [
    "helm-controller",
    "kubectl-edit",
    "kubectl-client-side-apply2",
    "pulumi-kubernetes-operator",
    f"{US[:-8]}patch0a1b2c3d",
]

field_paths = st.lists(st.sampled_from(["f:spec", "f:a", "f:b", 'k:{"name":"x"}', 'v:"y"']), min_size=1, max_size=4)
entries = st.builds(
    Entry,
    manager=st.sampled_from([US, *KNOWN, *OTHERS]),
    operation=st.sampled_from(["Apply", "Update"]),
    api_version=st.sampled_from(["apps/v1", "apps/v1beta2"]),
    fields=st.frozensets(field_paths.map(tuple), min_size=1, max_size=6),
    subresource=st.sampled_from(["", "", "status", "scale"]),
)


def live_with(*entries, **annotations):
    managed = [entry.serialize() for entry in entries]
    return {
        "apiVersion": "apps/v1",
        "metadata": {"resourceVersion": "7", "managedFields": managed, "annotations": annotations},
    }


def entry(manager, operation, *names):
    return Entry(manager, operation, "apps/v1", frozenset(field_path(name) for name in names))


def migrate(live, ownership=NEW):
    return jsonpatch.apply_patch(live, entries_patch(live, migrated_entries(live, ownership, US)))


def our_fields(live):
    return fields_of(e for e in entries_of(live) if (e.manager, e.operation, e.subresource) == (US, "Apply", ""))


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(entries, max_size=6, unique_by=lambda entry: entry.identity))
def test_no_field_is_lost_and_only_known_managers_give_any_up(before):
    migrated = migrate(live_with(*before))
    after = entries_of(migrated)
    moving = [
        e for e in before if not e.subresource and (e.manager == US or (e.manager in KNOWN and e.operation == "Update"))
    ]

    assert fields_of(after) == fields_of(before)
    assert our_fields(migrated) == fields_of(moving)
    assert [e for e in after if e.manager != US or e.subresource] == [e for e in before if e not in moving]
    assert {e.api_version for e in after if e.manager == US and not e.subresource} <= {"apps/v1"}
    assert entries_patch(migrated, migrated_entries(migrated, NEW, US)) == []


def test_the_patch_is_guarded_by_the_version_it_was_planned_from():
    live = live_with(entry("pulumi-kubernetes", "Update", "a"))
    guard = entries_patch(live, migrated_entries(live, NEW, US))[0]
    assert guard == {"op": "replace", "path": "/metadata/resourceVersion", "value": "7"}


def test_a_migrated_object_keeps_later_writers():
    live = live_with(entry(US, "Apply", "a"), entry("kubectl-client-side-apply", "Update", "b"))
    assert migrate(live, Ownership(holder=US, manager=US, last_write="apply", migrated=True)) == live


@pytest.mark.parametrize(
    ("others", "moved"),
    [
        ([], True),
        ([entry("helm", "Update", "x")], True),
        ([entry("helm", "Update", "x", "y", "z")], False),
        ([entry("pulumi-kubernetes", "Update", "x")], False),
    ],
)
@pytest.mark.parametrize("manager", ["kubectl", "helm", "pulumi-kubernetes-0a1b2c3d"])
def test_a_name_that_patches_also_use_moves_only_if_it_is_the_author(manager, others, moved):
    migrated = migrate(live_with(entry(manager, "Apply", "a", "b"), *others))
    assert (field_path("a") in our_fields(migrated)) == moved


@pytest.mark.parametrize(("annotation", "becomes_ours"), [(LAST_APPLIED, True), (HELD_BY, False)])
@pytest.mark.parametrize("owner", ["before-first-apply", "kubectl-last-applied"])
def test_the_next_apply_removes_the_stale_annotation_but_not_ours(annotation, becomes_ours, owner):
    path = field_path("metadata", "annotations", annotation)
    live = live_with(Entry(owner, "Update", "apps/v1", frozenset({path})), **{annotation: "[]"})
    assert (path in our_fields(migrate(live))) == becomes_ours


@pytest.mark.parametrize("program", ["kubectl", "helm", "pulumi-kubernetes", "pulumi-resource-kubernetes", "other"])
def test_a_program_is_the_same_manager_on_windows(program):
    plain, windows = (Entry(name, "Update", "v1", frozenset({("f:data",)})) for name in (program, f"{program}.exe"))
    assert bool(earlier_writers([plain])) == bool(earlier_writers([windows])) == (program != "other")
    assert is_by_hand(plain.manager) == is_by_hand(windows.manager) == (program == "kubectl")
