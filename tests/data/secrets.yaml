# The Secrets that the recorded targets name. Their values go into pods' revisions, so they must not change.
---
apiVersion: v1
kind: Secret
metadata: {name: token}
stringData: {AZP_TOKEN: not-a-real-token}
---
# The Azure DevOps stand-in speaks plain HTTP, so the operator does not use this proxy.
apiVersion: v1
kind: Secret
metadata: {name: proxy}
stringData: {HTTPS_PROXY: "http://10.1.0.10:3128", NO_PROXY: .example.com, PROXY_USER: agent, PROXY_PW: not-a-real-password}
---
# The certificate is valid for a thousand years, and its key was not kept.
apiVersion: v1
kind: Secret
metadata: {name: authorities}
stringData:
  ca.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBmjCCAT+gAwIBAgIUJuGABkvCK0QFOtlhsbQtIrPxGP4wCgYIKoZIzj0EAwIw
    ITEfMB0GA1UEAwwWcGFkZG9jayB0ZXN0IGF1dGhvcml0eTAgFw0yNjEyMjUxNzI0
    NTRaGA8zMDI2MDQyNzE3MjQ1NFowITEfMB0GA1UEAwwWcGFkZG9jayB0ZXN0IGF1
    dGhvcml0eTBZMBMGByqGSM49AgEGCCqGSM49AwEHA0IABBHyX2mgzveyOEOKSHM/
    OLc+l7f3/kjcjPbgwTC/DzxUd7MVbp40b0r8mof077Eo64bx0PX8rrEQ33Xxj74g
    OyOjUzBRMB0GA1UdDgQWBBQh2ThWb194CkZZC56a5LHa+bCtoDAfBgNVHSMEGDAW
    gBQh2ThWb194CkZZC56a5LHa+bCtoDAPBgNVHRMBAf8EBTADAQH/MAoGCCqGSM49
    BAMCA0kAMEYCIQCfKZcGrLmHyc2CwNZCU60BNMejARl/uhAl3RujlIaJxAIhALQ8
    6HuQ5wPIpRtLnC9cxvDRMRzEGRkccwHJpnPr0Mx3
    -----END CERTIFICATE-----
