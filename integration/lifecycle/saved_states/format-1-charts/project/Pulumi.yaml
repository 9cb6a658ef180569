name: project
runtime: yaml
resources:
  release:
    type: kube:helm.sh/v3:Release
    properties:
      chart: ./chart
      name: release
      values: {tag: first}
  chart:
    type: kube:helm.sh/v4:Chart
    properties:
      chart: ./chart
      values: {tag: first}
