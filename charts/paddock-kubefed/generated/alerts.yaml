apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: kubefed
spec:
  groups:
    - name: kubefed
      rules:
        - alert: KubeFedHasNoLeader
          expr: absent(paddock_leader{job="kubefed-controller-manager"} == 1)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No replica of the control plane is the leader, so nothing is propagated and every status is stale.
        - alert: KubeFedMemberNotReady
          expr: paddock_kubefed_cluster_ready{job="kubefed-controller-manager"} == 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: The member {{ $labels.cluster }} is not ready; kubefedctl status says why.
        - alert: KubeFedCopyFailed
          expr: paddock_kubefed_copy_health{job="kubefed-controller-manager",health="Failed"} > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} has failed in {{ $labels.cluster }}."
        - alert: KubeFedCopyNotPropagated
          expr: paddock_kubefed_copy_problem{job="kubefed-controller-manager",problem!~"ClusterNotReady|WaitingForWave"} > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: "{{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is not being propagated because of {{ $labels.problem }}."
        - alert: KubeFedRolloutHalted
          expr: paddock_kubefed_rollout_halted{job="kubefed-controller-manager"} > 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: The rollout of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is halted or blocked.
