resources:
  explicit:
    type: pulumi:providers:kube
    properties: {context: local}
  team:
    type: kube:core/v1:Namespace
    properties: {metadata: {name: team}}
  generated:
    type: kube:core/v1:ConfigMap
    properties: {data: {a: "1"}}
  settings:
    type: kube:core/v1:ConfigMap
    properties: {metadata: {name: settings}, data: {a: "1"}}
    options: {provider: "${explicit}"}
  login:
    type: kube:core/v1:Secret
    properties: {metadata: {name: login}, stringData: {password: not-a-real-one}}
  web:
    type: kube:apps/v1:Deployment
    properties:
      metadata: {name: web, labels: {keep: "1", drop: "1"}}
      spec:
        replicas: 1
        selector: {matchLabels: {app: web}}
        template:
          metadata: {labels: {app: web}}
          spec:
            containers:
              - {name: app, image: "example.invalid/app:1", resources: {requests: {cpu: 0.5, memory: 1024Mi}}}
  widgets:
    type: kube:apiextensions.k8s.io/v1:CustomResourceDefinition
    properties:
      metadata: {name: widgets.example.com}
      spec:
        group: example.com
        scope: Namespaced
        names: {kind: Widget, plural: widgets}
        versions:
          - name: v1
            served: true
            storage: true
            schema:
              openAPIV3Schema:
                type: object
                x_kubernetes_preserve_unknown_fields: true
                properties: {spec: {type: object, properties: {size: {type: integer}}}}
  one:
    type: kube:apiextensions.k8s.io:CustomResource
    properties: {apiVersion: example.com/v1, kind: Widget, metadata: {name: one}, spec: {size: 1}}
    options: {dependsOn: ["${widgets}"]}
  group:
    type: kube:yaml/v2:ConfigGroup
    properties:
      yaml: "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{port: 80}]}}"
  note:
    type: kube:core/v1:NamespacePatch
    properties:
      metadata: {name: default, labels: {note: patched}, annotations: {owner: us, pulumi.com/patchForce: "true"}}
