helmGlobals: {chartHome: ..}
helmCharts:
  - {name: chart, releaseName: by-kustomize}
