name: widget
displayName: Widget
summary: Makes widgets
description: An operator that exists to be packaged.
icon: icon.svg
provider:
  name: Example
maintainers:
  - name: Widget maintainers
    email: widget@example.com
links:
  - name: Manual
    url: https://example.com/widget
categories: [Developer Tools]
capabilities: Basic Install
installModes: [OwnNamespace, AllNamespaces]
channels: [stable]
crds:
  widgets.example.com:
    resources:
      - {kind: ConfigMap, version: v1}
