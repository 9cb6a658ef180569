// Wait for the Secret that an operator makes, and use it.

import * as kube from "@pulumi/kube";
import * as pulumi from "@pulumi/pulumi";

const login = new kube.ExistingObject("login", {
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name: "db-login", annotations: { "pulumi.com/waitFor": "jsonpath={.data.password}" } },
});
const url = login.object.apply((secret) => `postgres://shop:${atob(secret.data.password)}@db`);
new kube.core.v1.Secret("app", { metadata: { name: "app" }, stringData: { url } });

const namespace = new pulumi.Config("kube").require("namespace");
export const listed = kube.listObjectsOutput({
    apiVersion: "v1",
    kind: "Secret",
    namespace,
    labelSelector: "owner=operator",
}).items;
