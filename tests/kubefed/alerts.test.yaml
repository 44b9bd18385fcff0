# For `promtool test rules`. Each alert's cause begins after 30 minutes. It is silent at first, still silent for a
# short fault, and fires for a lasting one. A second series is one that it must pass over.
rule_files: [rules.json]
tests:
  - interval: 1m
    input_series:
      - series: 'paddock_leader{job="kubefed-controller-manager"}'
        values: 1x29 0x30
    alert_rule_test:
      - {eval_time: 29m, alertname: KubeFedHasNoLeader}
      - {eval_time: 33m, alertname: KubeFedHasNoLeader}
      - eval_time: 55m
        alertname: KubeFedHasNoLeader
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica of the control plane is the leader, so nothing is propagated and every status is stale.
  - interval: 1m
    input_series:
      - series: 'paddock_kubefed_cluster_ready{job="kubefed-controller-manager",cluster="a"}'
        values: 1x29 0x30
    alert_rule_test:
      - {eval_time: 29m, alertname: KubeFedMemberNotReady}
      - {eval_time: 33m, alertname: KubeFedMemberNotReady}
      - eval_time: 55m
        alertname: KubeFedMemberNotReady
        exp_alerts:
          - exp_labels: {severity: warning, job: kubefed-controller-manager, cluster: a}
            exp_annotations:
              summary: The member a is not ready; kubefedctl status says why.
  - interval: 1m
    input_series:
      - series: 'paddock_kubefed_copy_health{job="kubefed-controller-manager",kind="FederatedDeployment",namespace="shop",name="web",cluster="a",health="Failed"}'
        values: _x30 1x30
      - series: 'paddock_kubefed_copy_health{job="kubefed-controller-manager",kind="FederatedDeployment",namespace="shop",name="web",cluster="a",health="Progressing"}'
        values: 1x60
    alert_rule_test:
      - {eval_time: 29m, alertname: KubeFedCopyFailed}
      - {eval_time: 33m, alertname: KubeFedCopyFailed}
      - eval_time: 55m
        alertname: KubeFedCopyFailed
        exp_alerts:
          - exp_labels: {severity: warning, job: kubefed-controller-manager, kind: FederatedDeployment, namespace: shop, name: web, cluster: a, health: Failed}
            exp_annotations:
              summary: FederatedDeployment shop/web has failed in a.
  - interval: 1m
    input_series:
      - series: 'paddock_kubefed_copy_problem{job="kubefed-controller-manager",kind="FederatedDeployment",namespace="shop",name="web",cluster="a",problem="Conflict"}'
        values: _x30 1x30
      - series: 'paddock_kubefed_copy_problem{job="kubefed-controller-manager",kind="FederatedDeployment",namespace="shop",name="web",cluster="a",problem="WaitingForWave"}'
        values: 1x60
    alert_rule_test:
      - {eval_time: 29m, alertname: KubeFedCopyNotPropagated}
      - {eval_time: 33m, alertname: KubeFedCopyNotPropagated}
      - eval_time: 55m
        alertname: KubeFedCopyNotPropagated
        exp_alerts:
          - exp_labels: {severity: warning, job: kubefed-controller-manager, kind: FederatedDeployment, namespace: shop, name: web, cluster: a, problem: Conflict}
            exp_annotations:
              summary: FederatedDeployment shop/web is not being propagated because of Conflict.
  - interval: 1m
    input_series:
      - series: 'paddock_kubefed_rollout_halted{job="kubefed-controller-manager",kind="FederatedDeployment",namespace="shop",name="web"}'
        values: _x30 1x30
    alert_rule_test:
      - {eval_time: 29m, alertname: KubeFedRolloutHalted}
      - {eval_time: 33m, alertname: KubeFedRolloutHalted}
      - eval_time: 55m
        alertname: KubeFedRolloutHalted
        exp_alerts:
          - exp_labels: {severity: warning, job: kubefed-controller-manager, kind: FederatedDeployment, namespace: shop, name: web}
            exp_annotations:
              summary: The rollout of FederatedDeployment shop/web is halted or blocked.
