apiVersion: v1
data:
  greeting: hello
kind: ConfigMap
metadata:
  name: file
  namespace: default
