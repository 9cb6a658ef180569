name: project
runtime: yaml
resources:
  release:
    type: kube:helm.sh/v3:Release
    properties:
      chart: ./chart
      values: {greeting: hello, password: {fn::secret: not-a-real-one}}
  chart:
    type: kube:helm.sh/v4:Chart
    properties:
      chart: ./chart
      values: {greeting: hello, password: {fn::secret: not-a-real-one}}
  files:
    type: pulumi:providers:kube
    properties: {renderYamlToDirectory: rendered}
  file:
    type: kube:core/v1:ConfigMap
    properties: {metadata: {name: file}, data: {greeting: hello}}
    options: {provider: "${files}"}
  rendered-release:
    type: kube:helm.sh/v3:Release
    properties: {name: rendered, chart: ./chart, values: {greeting: hello, password: public}}
    options: {provider: "${files}"}
