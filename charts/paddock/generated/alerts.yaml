apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: paddock
spec:
  groups:
    - name: paddock
      rules:
        - alert: PaddockHasNoLeader
          expr: absent(paddock_leader{job="paddock"} == 1)
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: No paddock replica is the leader, so NetworkPolicies and agents are not being updated.
        - alert: PaddockPolicyBroken
          expr: paddock_policy_faults{job="paddock"} > 0
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: The ConfigMap cdtarget-ports is invalid or missing, so no new egress is allowed for any team.
        - alert: PaddockReconcilesFailing
          expr: sum by (controller, reason) (rate(paddock_reconcile_errors_total{job="paddock"}[5m])) > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: Reconciles of {{ $labels.controller }} keep failing with {{ $labels.reason }}.
        - alert: PaddockTargetNotReady
          expr: paddock_target_ready{job="paddock"} == 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: CDTarget {{ $labels.namespace }}/{{ $labels.name }} is not ready; run paddock status to see why.
        - alert: PaddockHostLookupFailing
          expr: paddock_target_failing_hosts{job="paddock"} > 0
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A host of CDTarget {{ $labels.namespace }}/{{ $labels.name }} does not resolve; its last known addresses remain allowed.
        - alert: PaddockPoolUnreachable
          expr: paddock_pool_reachable{job="paddock"} == 0
          for: 10m
          labels:
            severity: warning
          annotations:
            summary: The queue of CDTarget {{ $labels.namespace }}/{{ $labels.name }} cannot be read, so its agents do not scale.
        - alert: PaddockJobsWaiting
          expr: paddock_queued_jobs{job="paddock"} > 0
          for: 20m
          labels:
            severity: info
          annotations:
            summary: Jobs have been waiting for the agents of CDTarget {{ $labels.namespace }}/{{ $labels.name }}.
        - alert: PaddockTeamPolicyBroken
          expr: paddock_team_policy_ready{job="paddock"} == 0
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: CDTargetPolicy {{ $labels.name }} is invalid or ties with another on priority; see its status.
        - alert: PaddockGrantExpiring
          expr: paddock_grant_expiring{job="paddock"} == 1
          for: 5m
          labels:
            severity: info
          annotations:
            summary: EgressGrant {{ $labels.name }} for {{ $labels.namespace }} expires within a day.
