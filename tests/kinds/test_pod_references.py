import pytest

from pulumi_resource_kube.kinds.configuration import CONFIG_MAP, SECRET
from pulumi_resource_kube.kinds.pod_relations import uses
from pulumi_resource_kube.model.refs import Ref

NAMED = {"name": "it"}


def volume(**source):
    return {"volumes": [{"name": "other", "emptyDir": {}}, {"name": "v", **source}]}


def variable(**source):
    return [{"env": [{"name": "A", "value": "a"}, {"name": "B", "valueFrom": source}]}]


@pytest.mark.parametrize(
    ("pod", "kinds"),
    [
        (volume(configMap=NAMED), [CONFIG_MAP]),
        (volume(secret={"secretName": "it"}), [SECRET]),
        (volume(projected={"sources": [{"configMap": NAMED}, {"secret": NAMED}]}), [CONFIG_MAP, SECRET]),
        ({"containers": variable(configMapKeyRef=NAMED)}, [CONFIG_MAP]),
        ({"initContainers": variable(secretKeyRef=NAMED)}, [SECRET]),
        ({"initContainers": [{"envFrom": [{"configMapRef": NAMED}]}]}, [CONFIG_MAP]),
        ({"containers": [{"envFrom": [{"secretRef": NAMED}]}]}, [SECRET]),
        (volume(configMap={"name": "its"}), []),
        ({"volumes": [NAMED], "containers": [NAMED], "imagePullSecrets": [NAMED]}, []),
    ],
)
def test_what_a_pod_takes_data_from(pod, kinds):
    workload = {"apiVersion": "apps/v1", "kind": "Deployment", "spec": {"template": {"spec": pod}}}
    assert [kind for kind in (CONFIG_MAP, SECRET) if uses(workload, Ref(kind, "default", "it"))] == kinds
