"""A component's state grows as its objects do, and still records the order of operators and custom resources."""

import pulumi

from integration.harness import manifests
from integration.harness.manifests import annotated, merged
from integration.harness.programs import declare, declare_component
from integration.harness.provider import token_of

GROUP = "kube:yaml/v2:ConfigGroup"
BARRIER = "all:(operators 1)"


def operated(crd, count):
    """An operator of `count` parts, a third of them workloads, and as many custom resources."""
    workloads = [annotated(manifests.web(f"web-{n}", replicas=0), skipAwait="true") for n in range(count // 3)]
    settings = [manifests.config_map(f"settings-{n}") for n in range(count - len(workloads))]
    # The garbage collector takes half a minute to notice a new kind.
    widgets = [
        annotated(manifests.widget(crd, f"widget-{n}"), deletionPropagationPolicy="background") for n in range(count)
    ]
    return [crd, *workloads, *settings, *widgets]


def group(objects, **options):
    return lambda: declare_component(GROUP, "all", {"objs": objects}, **options) and None


def dependencies(stack):
    return sum(len(each.get("dependencies", ())) for each in stack.resources().values())


def test_many_custom_resources_depend_on_their_operator_through_one_barrier(stack, cluster):
    crd = cluster.delete_later(manifests.crd())
    objects = operated(crd, 20)
    slow = merged(objects[-1], {"metadata": {"finalizers": ["example.com/operator"]}})
    objects[-1] = slow
    names = [step.name for step in stack.up(group(objects)).steps]
    assert all(("widget-" in name) == (index > names.index(BARRIER)) for index, name in enumerate(names))
    assert dependencies(stack) < 2 * len(objects)
    assert not stack.preview().changes

    # A part that fails holds the custom resources back, and costs the stack nothing that it has.
    refused, late = manifests.config_map("Not a name"), manifests.widget(crd, "late")
    failed = stack.up(group([*objects, refused, late]), continue_on_error=True, check=False)
    assert not failed.ok
    assert not cluster.find(late)
    assert "delete" not in failed.changes

    # The order holds for an update that removes one of each, too.
    workload = objects[1]
    removal = stack.up(group(objects[:1] + objects[2:-1]), wait=False)
    cluster.wait_for(slow, lambda live: "deletionTimestamp" in live["metadata"])
    assert [step.type for step in removal.steps if step.op == "delete"] == [token_of(slow)]
    assert "deletionTimestamp" not in cluster.get(workload)["metadata"]
    cluster.patch(slow, {"metadata": {"finalizers": None}})
    assert removal.wait().changes == {"create": 1, "delete": 3}
    assert not stack.preview().changes

    names = [step.name for step in stack.destroy().steps]
    assert all(("widget-" in name) == (index < names.index("all:(operators 2)")) for index, name in enumerate(names))


def test_a_barrier_is_never_the_only_change_nor_one_that_a_target_must_name(stack, cluster):
    crd = cluster.delete_later(manifests.crd())
    objects = operated(crd, 20)
    assert BARRIER not in stack.up(group(objects), target="**").ops
    assert not stack.preview().changes

    grown = [*objects, manifests.widget(crd, "more")]
    assert stack.up(group(grown, protect=True)).changes == {"create": 2}
    assert [name for name, each in stack.resources().items() if not each.get("protect")] == [BARRIER]
    assert dependencies(stack) < 2 * len(grown)

    def renamed():
        declare_component(GROUP, "new", {"objs": grown}, aliases=[pulumi.Alias(name="all")])

    def not_known_yet():
        declare_component(GROUP, "all", {"objs": grown, "yaml": declare("other", manifests.config_map()).id})

    assert not stack.preview(renamed).changes
    assert stack.preview(not_known_yet).changes == {"create": 1}
