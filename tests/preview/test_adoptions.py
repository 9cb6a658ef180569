import pytest

from pulumi_resource_kube.model.refs import Kind, Ref
from pulumi_resource_kube.preview.changes import ObjectChange, ValueChange
from pulumi_resource_kube.preview.summary import summary
from pulumi_resource_kube.run.command import Command

LABELLED = ValueChange(("metadata", "labels", "team"), "metadata.labels.team", ' is added: "shop"')
SCALED = ValueChange(("spec", "replicas"), "spec.replicas", ": 3 => 1")


def changes(verb, names, *values):
    return [ObjectChange(verb, Ref(Kind("apps", "v1", "Deployment"), None, name), values) for name in names]


def test_a_summary_counts_what_is_alike_and_names_every_change_to_a_spec():
    told = [
        *changes("adopt", "ab"),
        *changes("adopt", "cde", LABELLED),
        *changes("adopt", "f", LABELLED, SCALED),
        *changes("update", "ghij", SCALED),
        *changes("create", "klmnopqrs"),
    ]
    assert summary("Group", told).split("\n  ") == [
        "Group will:",
        "adopt Deployment f: spec.replicas: 3 => 1",
        "create 9 objects",
        "adopt 2 objects with no change",
        "adopt 3 objects with no change but those below",
        'in 4 objects: metadata.labels.team is added: "shop"',
        "in 4 objects: spec.replicas: 3 => 1",
    ]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("import --file all.json", True),
        ("-C infra import kube:core/v1:Secret up default/up", True),
        ("import --generate-code kube:core/v1:Secret login default/login", True),
        ("import --generate-code=false --file all.json", False),
        ("up --stack import", False),
        ("refresh --run-program -m import", False),
    ],
)
def test_which_commands_generate_code(arguments, expected):
    assert Command("pulumi", arguments.split()).generates_code is expected
