apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata:
  name: paddock
  namespace: paddock-system
# Serves all namespaces. To serve some, with rights only in those, write: spec: {targetNamespaces: [team-a, team-b]}
spec: {}
