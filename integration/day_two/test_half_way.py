"""What other resources and other accounts do to an object whose update was killed half way."""

import itertools
from functools import partial

import pytest

from integration.day_two.samples import (
    BROKEN,
    PATIENT,
    assert_finished,
    claims,
    copies,
    database,
    deploy,
    pods,
    sizes,
    storage_class,
    uids,
    web,
    without_replicas,
)
from integration.day_two.test_kills import EDITS, killed_after, scaled_by_another, side_by_side
from integration.harness import manifests
from integration.harness.client import ref
from integration.harness.plugin import PluginError
from integration.harness.programs import declare
from integration.lifecycle.samples import containers, rule, with_labels

UPSERT = {"upsertExistingObjects": True}
# The writes after which the object is gone, is back without its managers, and has those again.
DELETED, CREATED, RESTORED = 3, 4, 5
# A growth has its two claims to write first.
HEAD_START = {"growth": 2, "selector": 0}


def narrow_rules(sees):
    return [
        rule(resource, "get", "list", "watch", "create", "patch", "delete") | {"apiGroups": ["", "apps"]}
        for resource in ("statefulsets", "deployments", "daemonsets", "configmaps", "persistentvolumeclaims", *sees)
    ]


def without_secrets(make_provider, cluster, sees=("replicasets", "pods")):
    return make_provider({"allowDataLoss": True}, kubeconfig=cluster.account(narrow_rules(sees)))


def test_a_new_resource_finishes_the_update_or_stops(provider, make_provider, cluster):
    disk, adopting = storage_class(cluster), make_provider(UPSERT)

    def case(subject, stage):
        edit, name = EDITS[subject], f"{subject}{stage}"
        old = scaled_by_another(provider, cluster, edit.before(name, disk))
        stored, edited = uids(claims(cluster, name)), without_replicas(edit.after(name, disk))
        assert killed_after(HEAD_START[subject] + stage, cluster, make_provider, old, edited)

        with pytest.raises(PluginError, match="PULUMI_K8S_UPSERT_EXISTING_OBJECTS=true"):
            make_provider().create(f"renamed-{name}", edited)
        renamed = adopting.resource(f"renamed-{name}", edited, timeout=PATIENT)
        renamed.preview()
        renamed.up()
        old.using(adopting).destroy()
        assert_finished(cluster, renamed)
        assert cluster.get(edited)["spec"]["replicas"] == len(pods(cluster, name)) == 2, name
        assert uids(claims(cluster, name)) == stored, name
        renamed.assert_quiet()

    side_by_side(case, [(subject, stage) for subject in HEAD_START for stage in (DELETED, CREATED, RESTORED)])


def test_an_adoption_takes_the_steps_that_an_update_would(provider, make_provider, cluster):
    disk = storage_class(cluster)
    deploy(provider, cluster, database(disk=disk))
    running = uids(pods(cluster, "db"))
    db = make_provider(UPSERT).resource("db", database(disk=disk, sizes={"data": "2Gi"}), timeout=PATIENT)
    db.preview()
    db.up()
    assert (uids(pods(cluster, "db")), set(sizes(cluster, "db").values())) == (running, {"2Gi"})
    assert_finished(cluster, db)


@pytest.mark.parametrize("subject", HEAD_START)
def test_an_account_that_cannot_see_the_copy_does_not_take_the_object_for_gone(
    provider, make_provider, cluster, subject
):
    edit, disk, narrow = EDITS[subject], storage_class(cluster), without_secrets(make_provider, cluster)
    resource = scaled_by_another(provider, cluster, edit.before("app", disk))
    edited = without_replicas(edit.after("app", disk))
    assert killed_after(HEAD_START[subject] + DELETED, cluster, make_provider, resource, edited)
    cluster.wait_until_gone(edited)

    blind = without_secrets(make_provider, cluster, sees=())
    resource.using(blind)
    update = partial(resource.up, edited)
    endangering_claims = [partial(blind.create, "other", edited)] if subject == "growth" else []
    for phase in resource.refresh, update, resource.destroy, *endangering_claims:
        with pytest.raises(PluginError, match=r"cannot be listed.*may not get Secret"):
            phase()
    blind.create("new", manifests.annotated(web("new"), skipAwait="true"))

    resource.using(narrow)
    create = partial(narrow.create, "other", edited)
    for phase in resource.refresh, update, resource.destroy, create:
        with pytest.raises(PluginError, match=r"has no owner.*may not get Secret"):
            phase()
    resource.using(provider).up(edited)
    assert (len(pods(cluster, "app")), copies(cluster)) == (2, [])

    cluster.delete(edited, wait=True)
    assert resource.using(narrow).refresh().op == "delete"


def test_an_account_that_sees_nothing_makes_no_set_that_would_delete_claims(provider, make_provider, cluster):
    edit, disk = EDITS["growth"], storage_class(cluster)
    blind = without_secrets(make_provider, cluster, sees=())
    db = deploy(provider, cluster, edit.before("db", disk))
    assert killed_after(HEAD_START["growth"] + DELETED, cluster, make_provider, db, edit.after("db", disk))
    cluster.wait_until_gone(db.manifest)
    with pytest.raises(PluginError, match=r"cannot be listed.*use an account that may"):
        blind.create("other", edit.after("db", disk, replicas=1))
    blind.create("new", manifests.annotated(edit.after("new", disk), skipAwait="true"))


def test_under_the_engine_an_account_that_sees_nothing_does_not_rename_what_is_gone(make_stack, cluster):
    def program(name):
        return lambda: declare(name, manifests.annotated(web(), skipAwait="true"), delete_before_replace=True)

    stack = make_stack({"kubeconfig": cluster.account(narrow_rules(sees=()))})
    stack.up(program("web"))
    stack.up(replace=stack.resources()["web"]["urn"])
    assert "already exists" in "".join(stack.up(program("renamed"), check=False).errors)
    cluster.delete(web(), wait=True)
    assert "Allow that" in "".join(stack.up(program("renamed"), check=False).errors)
    assert not cluster.list("apps/v1", "Deployment")

    (account,) = (each for each in cluster.list("v1", "ServiceAccount") if each["metadata"]["name"] != "default")
    cluster.grant(f"system:serviceaccount:{cluster.namespace}:{account['metadata']['name']}", [rule("secrets", "get")])
    stack.up()


def test_new_data_is_not_written_past_a_workload_that_it_cannot_roll(provider, make_provider, cluster):
    disk, narrow = storage_class(cluster), without_secrets(make_provider, cluster)

    def case(subject, account):
        edit, name = EDITS[subject], f"{subject}-{'narrow' if account is narrow else 'admin'}"

        def settings(value):
            return manifests.annotated(manifests.config_map(name, a=value), rollWorkloads="true")

        def using_settings(manifest):
            containers(manifest)[0]["envFrom"] = [{"configMapRef": {"name": name}}]
            return manifest

        data = account.create(f"{name}-data", settings("1"), timeout=PATIENT)
        workload = deploy(provider, cluster, using_settings(edit.before(name, disk)))
        edited = using_settings(edit.after(name, disk))
        assert killed_after(HEAD_START[subject] + DELETED, cluster, make_provider, workload, edited)

        data.preview(settings("2"))
        assert any(f"/{name} stops unless" in warning for warning in account.warnings), name
        with pytest.raises(PluginError, match=r"was not updated.*stopped half way\. Finish that first"):
            data.up(settings("2"))
        assert cluster.get(data.outputs)["data"] == {"a": "1"}

        workload.up(edited)
        stale = uids(pods(cluster, name))
        data.up(settings("2"))
        assert stale.isdisjoint(uids(pods(cluster, name))), name

    side_by_side(case, itertools.product(HEAD_START, [provider, narrow]))


def test_a_patch_cannot_go_while_it_has_nothing_to_withdraw(provider, make_provider, cluster):
    resource, target = deploy(provider, cluster, web()), ref("apps/v1", "Deployment", "web")
    patch = provider.create("team", with_labels(target, team="a"), patch=True)
    assert killed_after(CREATED, cluster, make_provider, resource, web(tier="a"))
    with pytest.raises(PluginError, match="Finish its update first"):
        patch.destroy()
    resource.up(web(tier="a"))
    patch.destroy()
    assert "labels" not in cluster.get(target)["metadata"]


def test_an_update_finishes_though_its_copy_was_deleted(provider, make_provider, cluster):
    db, edited = deploy(provider, cluster, database()), database(podManagementPolicy="Parallel")
    assert killed_after(CREATED, cluster, make_provider, db, edited)
    cluster.delete(*copies(cluster))
    db.up(edited)
    assert_finished(cluster, db)
    db.assert_quiet()


@pytest.mark.parametrize("then", ["update", "destroy"])
def test_the_old_pods_are_not_forgotten_when_someone_deletes_a_failed_successor(provider, cluster, then):
    resource = deploy(provider, cluster, web())
    with pytest.raises(PluginError, match="InvalidImageName"):
        resource.up(web(image=BROKEN, tier="a"))
    cluster.delete(resource.outputs, wait=True, propagationPolicy="Foreground")
    assert resource.refresh().op != "delete"
    assert "lastGood" in resource.outputs["__kube"]
    if then == "update":
        resource.up(web(tier="a"))
        assert_finished(cluster, resource)
    else:
        resource.destroy()
        assert (pods(cluster, "web"), copies(cluster)) == ([], [])
