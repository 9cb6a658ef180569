name: trial
description: What each self-contained archive must deploy, with the Helm and Kustomize inside it.
runtime: yaml
resources:
  chart:
    type: kube:helm.sh/v4:Chart
    properties: {chart: ./chart, name: by-helm}
  overlay:
    type: kube:kustomize/v2:Directory
    properties: {directory: ./overlay}
