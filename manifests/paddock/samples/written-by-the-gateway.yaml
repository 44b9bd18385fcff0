# Only the gateway writes this kind. `paddock connections shop` reads it.
apiVersion: cnad.gofound.nl/v1alpha1
kind: ConnectionReport
metadata:
  name: shop
spec:
  entries:
    - name: cdn.example.com
      port: 443
      verdict: refused
      cause: it is not among the target's hosts or presets
      count: 2
      bytesSent: 0
      bytesReceived: 0
      lastSeen: "2030-01-31T18:00:00Z"
      pod: shop-x7k2p
