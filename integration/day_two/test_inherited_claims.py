"""A StatefulSet that is replaced, or made over claims that are there, has them grow to its templates."""

import pytest

from integration.day_two.samples import claims, database, deploy, pods, sizes, storage_class, uids, web
from integration.day_two.test_kills import killed_after, side_by_side
from integration.day_two.test_stateful_sets import LARGER, refusal
from integration.harness.manifests import annotated
from integration.harness.plugin import PluginError
from integration.harness.programs import declare
from integration.lifecycle.samples import bind, claim, with_spec

BY_FLAG = {"replace": True, "delete_before_replace": True}


def relabelled(name, disk, **options):
    labelled = web(name, tier="a")["spec"]
    return with_spec(database(name, disk, **options), selector=labelled["selector"], template=labelled["template"])


def test_every_sort_of_replacement_grows_the_claims(provider, make_provider, cluster):
    disk = storage_class(cluster)

    def case(name, edit, options, writes=0):
        db = deploy(provider, cluster, database(name, disk))
        stored, edited = uids(claims(cluster, name)), edit(name, disk, sizes=LARGER)
        assert db.preview(edited, **options).op == "replace"
        assert f"data-{name}-1 from 1Gi to 2Gi" in "\n".join(provider.messages("info")), name
        assert set(sizes(cluster, name).values()) == {"1Gi"}, name
        if writes:
            assert killed_after(writes, cluster, make_provider, db, edited)
        db.up(edited, **options)
        assert (uids(claims(cluster, name)), set(sizes(cluster, name).values())) == (stored, {"2Gi"}), name
        db.assert_quiet()

    on_changes = {"replace_on_changes": ["spec.volumeClaimTemplates"]}
    # The writes are the delete, and each of two claims.
    kills = [(f"killed{writes}", relabelled, {}, writes) for writes in (1, 2, 3)]
    side_by_side(
        case, [("selector", relabelled, {}), ("flag", database, BY_FLAG), ("option", database, on_changes), *kills]
    )


def test_claims_that_cannot_grow_stop_only_an_edit_that_asks_for_it(provider, make_provider, cluster):
    fixed = storage_class(cluster, grows=False)
    db = deploy(provider, cluster, database(disk=fixed))
    running = uids(pods(cluster, "db"))
    assert "must support resize" in refusal(cluster, db, relabelled("db", fixed, sizes=LARGER))
    for phase in db.preview, db.up:
        with pytest.raises(PluginError, match="must support resize"):
            phase(database(disk=fixed, sizes=LARGER), **BY_FLAG)
    with pytest.raises(PluginError, match="already exists"):
        provider.create("namesake", database(disk=fixed, sizes=LARGER))
    assert uids(pods(cluster, "db")) == running
    assert not any("left out" in warning for warning in provider.warnings)

    provider = make_provider()
    db.using(provider).destroy()
    for phase in db.preview, db.up:
        said = len(provider.warnings)
        phase(database(disk=fixed, sizes=LARGER))
        assert "data-db-0 from 1Gi to 2Gi is refused, and is left out" in str(provider.warnings[said:])


def test_a_claim_that_a_program_declares_grows_only_there(provider, cluster):
    disk = storage_class(cluster)
    restored = provider.create("restored", annotated(claim("1Gi", disk, "data-db-0"), skipAwait="true"))
    bind(cluster, restored.outputs)
    restored.refresh()
    db = provider.resource("db", database(disk=disk, replicas=1, sizes=LARGER))
    for phase in db.preview, db.up:
        said = len(provider.warnings)
        phase()
        assert "declares that value. Change it there" in str(provider.warnings[said:])
    restored.assert_quiet()

    restored.up(annotated(claim("2Gi", disk, "data-db-0"), skipAwait="true"))
    said = len(provider.warnings)
    db.up(**BY_FLAG)
    assert "left out" not in str(provider.warnings[said:])


def test_under_the_engine_a_growth_in_place_leaves_declared_and_imported_claims_alone(stack, cluster, namespace):
    disk = storage_class(cluster)

    def own(name, size):
        return annotated(claim(size, disk, name), skipAwait="true")

    def program(template, declared, **importing):
        def declaring():
            declare("restored", own("data-db-0", declared))
            declare("imported", own("data-db-1", declared), **importing)
            declare("db", database(disk=disk, replicas=3, sizes={"data": template}))

        return declaring

    def requested():
        return [
            each["spec"]["resources"]["requests"]["storage"] for each in cluster.list("v1", "PersistentVolumeClaim")
        ]

    cluster.create(own("data-db-1", "1Gi"))
    stack.up(lambda: declare("restored", own("data-db-0", "1Gi")))
    stack.up(program("1Gi", "1Gi", import_=f"{namespace}/data-db-1"))
    for each in cluster.list("v1", "PersistentVolumeClaim"):
        bind(cluster, each)
    said = stack.up(program("2Gi", "1Gi")).output
    assert requested() == ["1Gi", "1Gi", "2Gi"]
    assert all(f"data-db-{n} from 1Gi to 2Gi is left out" in said for n in (0, 1))
    stack.up(program("2Gi", "2Gi"))
    assert requested() == ["2Gi"] * 3


def test_under_the_engine_a_forced_replacement_stops_until_the_class_lets_claims_grow(stack, cluster):
    disk = storage_class(cluster, grows=False)

    def program(**options):
        return lambda: declare("db", database(disk=disk, replicas=1, **options), delete_before_replace=True)

    stack.up(program())
    bind(cluster, *claims(cluster, "db"))
    flags = {"replace": stack.resources()["db"]["urn"]}
    assert "must support resize" in "".join(stack.preview(program(sizes=LARGER), check=False, **flags).errors)

    named = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": disk}}
    cluster.patch(named, {"allowVolumeExpansion": True})
    stack.up(**flags)
    assert sizes(cluster, "db") == {"data-db-0": "2Gi"}
