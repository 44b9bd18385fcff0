- pool: builtin
  name: builtin-601572c0-placeholder
  enabled: true
  online: false
  busy: false
  capabilities:
    Agent.OS: Linux
    Agent.OSArchitecture: X64
- pool: keda
  name: cilium-69d8696785-g4nx9
  enabled: true
  online: true
  busy: false
  capabilities:
    AGENT_MTU_VALUE: ''
    AZP_AGENT_NAME: ''
    AZP_POOL: keda
    AZP_URL: http://127.77.0.2:8471/example-org
    AZP_WORK: ''
    Agent.Name: cilium-69d8696785-g4nx9
    Agent.OS: Linux
    Agent.OSArchitecture: X64
    VSO_AGENT_IGNORE: AZP_TOKEN
- pool: builtin-full
  name: builtin-full-9bf76030-placeholder
  enabled: true
  online: false
  busy: false
  capabilities:
    Agent.OS: Linux
    Agent.OSArchitecture: X64
    EMPTY: ''
    java: '17'
- pool: keda
  name: fixed-86c587bc44-9zws9
  enabled: true
  online: true
  busy: false
  capabilities:
    AGENT_MTU_VALUE: ''
    AZP_AGENT_NAME: ''
    AZP_POOL: keda
    AZP_URL: ''
    AZP_WORK: ''
    Agent.Name: fixed-86c587bc44-9zws9
    Agent.OS: Linux
    Agent.OSArchitecture: X64
    VSO_AGENT_IGNORE: AZP_TOKEN
- pool: keda
  name: keda-75b4486bcf-cm24z
  enabled: true
  online: true
  busy: false
  capabilities:
    AGENT_MTU_VALUE: ''
    AZP_AGENT_NAME: ''
    AZP_POOL: keda
    AZP_URL: http://127.77.0.2:8471/example-org
    AZP_WORK: ''
    Agent.Name: keda-75b4486bcf-cm24z
    Agent.OS: Linux
    Agent.OSArchitecture: X64
    VSO_AGENT_IGNORE: AZP_TOKEN
- pool: keda
  name: fixed-86c587bc44-bh4r7
  enabled: true
  online: true
  busy: false
  capabilities:
    AGENT_MTU_VALUE: ''
    AZP_AGENT_NAME: ''
    AZP_POOL: keda
    AZP_URL: ''
    AZP_WORK: ''
    Agent.Name: fixed-86c587bc44-bh4r7
    Agent.OS: Linux
    Agent.OSArchitecture: X64
    VSO_AGENT_IGNORE: AZP_TOKEN
- pool: keda
  name: Build-keda-full-6d5988488c-lfr6r
  enabled: true
  online: true
  busy: false
  capabilities:
    AGENT_DOCKER_MTU_VALUE: '1400'
    AGENT_MTU_VALUE: '1400'
    AZP_AGENT_NAME: Build-keda-full-6d5988488c-lfr6r
    AZP_POOL: keda
    AZP_URL: http://127.77.0.2:8471/example-org
    AZP_WORK: ''
    Agent.Name: Build-keda-full-6d5988488c-lfr6r
    Agent.OS: Linux
    Agent.OSArchitecture: X64
    CURL_CA_BUNDLE: /var/run/paddock-trust/bundle.crt
    EMPTY: ''
    GIT_SSL_CAINFO: /var/run/paddock-trust/bundle.crt
    NODE_EXTRA_CA_CERTS: /var/run/paddock-trust/bundle.crt
    PADDOCK_POD: keda-full-6d5988488c-lfr6r
    REQUESTS_CA_BUNDLE: /var/run/paddock-trust/bundle.crt
    SSL_CERT_FILE: /var/run/paddock-trust/bundle.crt
    VSO_AGENT_IGNORE: AZP_TOKEN,HTTP_PROXY,HTTPS_PROXY,FTP_PROXY,NO_PROXY,PROXY_URL,PROXY_USER,PROXY_PW,http_proxy,https_proxy,no_proxy
    java: '17'
- pool: builtin
  name: builtin-601572c0-k6xvpq
  enabled: true
  online: true
  busy: true
  capabilities:
    AGENT_MTU_VALUE: ''
    AZP_AGENT_NAME: builtin-601572c0-k6xvpq
    AZP_POOL: builtin
    AZP_URL: http://127.77.0.2:8471/example-org
    AZP_WORK: ''
    Agent.Name: builtin-601572c0-k6xvpq
    Agent.OS: Linux
    Agent.OSArchitecture: X64
    VSO_AGENT_IGNORE: AZP_TOKEN
- pool: builtin-full
  name: builtin-full-9bf76030-q6wn9h
  enabled: true
  online: true
  busy: false
  capabilities:
    AGENT_MTU_VALUE: ''
    AZP_AGENT_NAME: builtin-full-9bf76030-q6wn9h
    AZP_POOL: builtin-full
    AZP_URL: http://127.77.0.2:8471/example-org
    AZP_WORK: ''
    Agent.Name: builtin-full-9bf76030-q6wn9h
    Agent.OS: Linux
    Agent.OSArchitecture: X64
    CURL_CA_BUNDLE: /var/run/paddock-trust/bundle.crt
    EMPTY: ''
    GIT_SSL_CAINFO: /var/run/paddock-trust/bundle.crt
    NODE_EXTRA_CA_CERTS: /var/run/paddock-trust/bundle.crt
    REQUESTS_CA_BUNDLE: /var/run/paddock-trust/bundle.crt
    SSL_CERT_FILE: /var/run/paddock-trust/bundle.crt
    VSO_AGENT_IGNORE: AZP_TOKEN,HTTP_PROXY,HTTPS_PROXY,FTP_PROXY,NO_PROXY,PROXY_URL,PROXY_USER,PROXY_PW,http_proxy,https_proxy,no_proxy
    java: '17'
- pool: builtin
  name: builtin-601572c0-62xrj2
  enabled: true
  online: true
  busy: false
  capabilities:
    AGENT_MTU_VALUE: ''
    AZP_AGENT_NAME: builtin-601572c0-62xrj2
    AZP_POOL: builtin
    AZP_URL: http://127.77.0.2:8471/example-org
    AZP_WORK: ''
    Agent.Name: builtin-601572c0-62xrj2
    Agent.OS: Linux
    Agent.OSArchitecture: X64
    VSO_AGENT_IGNORE: AZP_TOKEN
