// A web server that serves a greeting from a ConfigMap.

import * as kube from "@pulumi/kube";
import * as pulumi from "@pulumi/pulumi";

const config = new pulumi.Config();
const image = config.get("image") ?? "nginx:1.29-alpine";
const greeting = config.get("greeting") ?? "Hello from Pulumi";
const labels = { app: "hello" };

export const namespace: pulumi.Output<string> = new kube.core.v1.Namespace("hello").metadata.name;

// The name is generated, so a new greeting makes a new ConfigMap, and that rolls the Deployment.
const page = new kube.core.v1.ConfigMap("page", { metadata: { namespace }, data: { "index.html": greeting } });

const server = new kube.apps.v1.Deployment("server", {
    metadata: { name: "server", namespace },
    spec: {
        replicas: 2,
        selector: { matchLabels: labels },
        template: {
            metadata: { labels },
            spec: {
                containers: [
                    {
                        name: "nginx",
                        image,
                        ports: [{ name: "http", containerPort: 80 }],
                        resources: { requests: { cpu: "100m", memory: "32Mi" } },
                        volumeMounts: [{ name: "page", mountPath: "/usr/share/nginx/html" }],
                    },
                ],
                volumes: [{ name: "page", configMap: { name: page.metadata.name } }],
            },
        },
    },
});

const web = new kube.core.v1.Service("web", {
    metadata: { name: "web", namespace },
    spec: { selector: server.spec.selector.matchLabels, ports: [{ port: 80, targetPort: "http" }] },
});

export const clusterIP = web.spec.clusterIP;
