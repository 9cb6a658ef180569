apiVersion: v1
kind: Secret
metadata:
  name: rendered
  namespace: default
stringData:
  password: public
---
apiVersion: v1
data:
  greeting: hello
kind: ConfigMap
metadata:
  name: rendered
  namespace: default
---
apiVersion: v1
kind: ConfigMap
metadata:
  annotations:
    helm.sh/hook: pre-install
  name: rendered-seed
  namespace: default
---
apiVersion: v1
data:
  greeting: hello
kind: ConfigMap
metadata:
  annotations:
    helm.sh/hook: post-install,post-upgrade
  name: rendered-announcement
  namespace: default
