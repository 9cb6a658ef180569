"""A web server that serves a greeting from a ConfigMap."""

import pulumi
import pulumi_kube as kube

config = pulumi.Config()
image = config.get("image") or "nginx:1.29-alpine"
greeting = config.get("greeting") or "Hello from Pulumi"
labels = {"app": "hello"}

namespace = kube.core.v1.Namespace("hello").metadata.name

# The name is generated, so a new greeting makes a new ConfigMap, and that rolls the Deployment.
page = kube.core.v1.ConfigMap("page", metadata={"namespace": namespace}, data={"index.html": greeting})

server = kube.apps.v1.Deployment(
    "server",
    metadata={"name": "server", "namespace": namespace},
    spec={
        "replicas": 2,
        "selector": {"match_labels": labels},
        "template": {
            "metadata": {"labels": labels},
            "spec": {
                "containers": [
                    {
                        "name": "nginx",
                        "image": image,
                        "ports": [{"name": "http", "container_port": 80}],
                        "resources": {"requests": {"cpu": "100m", "memory": "32Mi"}},
                        "volume_mounts": [{"name": "page", "mount_path": "/usr/share/nginx/html"}],
                    }
                ],
                "volumes": [{"name": "page", "config_map": {"name": page.metadata.name}}],
            },
        },
    },
)

web = kube.core.v1.Service(
    "web",
    metadata={"name": "web", "namespace": namespace},
    spec={"selector": server.spec.selector.match_labels, "ports": [{"port": 80, "target_port": "http"}]},
)

pulumi.export("namespace", namespace)
pulumi.export("clusterIP", web.spec.cluster_ip)
