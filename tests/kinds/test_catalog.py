"""The records as a whole, and the lint that keeps what they know out of other code."""

import importlib
import pkgutil

import pytest

from lint.kind_names import offences
from pulumi_resource_kube import kinds
from pulumi_resource_kube.kinds.catalog import ALL_RULES, rules_for
from pulumi_resource_kube.model.refs import Kind
from pulumi_resource_kube.schema.builtin import builtin_kinds, builtin_shape

IMPORTS = "from pulumi_resource_kube.kinds.pods import POD, TEMPLATE\n"


def test_every_record_of_every_family_is_found_and_none_hides_another():
    modules = (
        importlib.import_module(f"{kinds.__name__}.{each.name}") for each in pkgutil.iter_modules(kinds.__path__)
    )
    records = [record for module in modules for record in getattr(module, "RULES", ())]
    assert len(records) == len(ALL_RULES)
    assert all(rules_for(Kind(record.group, "v1", record.name)) is record for record in records)


def test_a_custom_kind_does_not_get_the_rules_of_its_namesake():
    assert rules_for(Kind("example.com", "v1", "Deployment")) is rules_for(Kind("example.com", "v1", "Widget"))


def type_names(shape, seen):
    if shape not in seen:
        seen.add(shape)
        yield (shape.name or "").rpartition(":")[2]
        for child in (*shape.fields.values(), *filter(None, [shape.element])):
            yield from type_names(child, seen)


@pytest.mark.parametrize("kind", builtin_kinds(), ids=Kind.token)
def test_a_kind_has_the_defaults_of_each_type_that_it_shares_with_another(kind):
    shared = {name for rules in ALL_RULES.values() for name in rules.defaults}
    # Only a Pod and a Job themselves get these, and flow control's Subject is not RBAC's.
    shared -= {"ResourceRequirements", "JobSpec", "Subject"}
    assert shared.intersection(type_names(builtin_shape(kind), set())) <= rules_for(kind).defaults.keys()


@pytest.mark.parametrize(
    ("code", "named"),
    [
        ('obj["kind"] == "Job"', ["Job"]),
        ('LONGEST = {"CronJob": 52}', ["CronJob"]),
        ("kind == POD", ["Pod"]),
        ("kind.group_kind != POD.group_kind", ["Pod"]),
        ("kind in (POD, other)", ["Pod"]),
        ("api.list(POD)", []),
        ("path == TEMPLATE", []),
        ('warn("a Job has failed")', []),
    ],
)
def test_the_lint(code, named):
    assert [kind for _, kind in offences(IMPORTS + code)] == named
