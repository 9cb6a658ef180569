name: hello
description: A web server that serves a greeting from a ConfigMap
runtime: yaml

config:
  image:
    type: string
    default: nginx:1.29-alpine
  greeting:
    type: string
    default: Hello from Pulumi

variables:
  labels:
    app: hello

resources:
  hello:
    type: kube:core/v1:Namespace

  # The name is generated, so a new greeting makes a new ConfigMap, and that rolls the Deployment.
  page:
    type: kube:core/v1:ConfigMap
    properties:
      metadata:
        namespace: ${hello.metadata.name}
      data:
        index.html: ${greeting}

  server:
    type: kube:apps/v1:Deployment
    properties:
      metadata:
        name: server
        namespace: ${hello.metadata.name}
      spec:
        replicas: 2
        selector:
          matchLabels: ${labels}
        template:
          metadata:
            labels: ${labels}
          spec:
            containers:
              - name: nginx
                image: ${image}
                ports:
                  - name: http
                    containerPort: 80
                resources:
                  requests:
                    cpu: 0.1
                    memory: 32Mi
                volumeMounts:
                  - name: page
                    mountPath: /usr/share/nginx/html
            volumes:
              - name: page
                configMap:
                  name: ${page.metadata.name}

  web:
    type: kube:core/v1:Service
    properties:
      metadata:
        name: web
        namespace: ${hello.metadata.name}
      spec:
        selector: ${labels}
        ports:
          - port: 80
            targetPort: http
    options:
      dependsOn:
        - ${server}

outputs:
  namespace: ${hello.metadata.name}
  clusterIP: ${web.spec.clusterIP}
