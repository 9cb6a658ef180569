"""Wait for the Secret that an operator makes, and use it."""

import base64

import pulumi
import pulumi_kube as kube

login = kube.ExistingObject(
    "login",
    api_version="v1",
    kind="Secret",
    metadata={"name": "db-login", "annotations": {"pulumi.com/waitFor": "jsonpath={.data.password}"}},
)
url = login.object.apply(lambda secret: f"postgres://shop:{base64.b64decode(secret['data']['password']).decode()}@db")
kube.core.v1.Secret("app", metadata={"name": "app"}, string_data={"url": url})

namespace = pulumi.Config("kube").require("namespace")
found = kube.list_objects(api_version="v1", kind="Secret", namespace=namespace, label_selector="owner=operator")
pulumi.export("listed", found.items)
