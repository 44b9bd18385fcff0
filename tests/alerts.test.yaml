# For `promtool test rules`. Each series is healthy for 30 minutes and then goes wrong. An alert is silent
# at first, still silent for a short fault, and fires for a lasting one.
rule_files: [rules.json]
tests:
  - interval: 1m
    input_series:
      - series: 'paddock_leader{job="paddock"}'
        values: 1x29 0x30
    alert_rule_test:
      - {eval_time: 29m, alertname: PaddockHasNoLeader}
      - {eval_time: 33m, alertname: PaddockHasNoLeader}
      - eval_time: 55m
        alertname: PaddockHasNoLeader
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No paddock replica is the leader, so NetworkPolicies and agents are not being updated.
  - interval: 1m
    input_series:
      - series: 'paddock_policy_faults{job="paddock"}'
        values: 0x29 1x30
    alert_rule_test:
      - {eval_time: 29m, alertname: PaddockPolicyBroken}
      - {eval_time: 33m, alertname: PaddockPolicyBroken}
      - eval_time: 55m
        alertname: PaddockPolicyBroken
        exp_alerts:
          - exp_labels: {severity: critical, job: paddock}
            exp_annotations:
              summary: The ConfigMap cdtarget-ports is invalid or missing, so no new egress is allowed for any team.
  - interval: 1m
    input_series:
      - series: 'paddock_reconcile_errors_total{job="paddock",controller="cdtarget",reason="OperandDeploymentFailed"}'
        values: 3x29 4+1x30
    alert_rule_test:
      - {eval_time: 29m, alertname: PaddockReconcilesFailing}
      - {eval_time: 33m, alertname: PaddockReconcilesFailing}
      - eval_time: 55m
        alertname: PaddockReconcilesFailing
        exp_alerts:
          - exp_labels: {severity: warning, controller: cdtarget, reason: OperandDeploymentFailed}
            exp_annotations:
              summary: Reconciles of cdtarget keep failing with OperandDeploymentFailed.
  - interval: 1m
    input_series:
      - series: 'paddock_target_ready{job="paddock",namespace="team",name="web"}'
        values: 1x29 0x30
    alert_rule_test:
      - {eval_time: 29m, alertname: PaddockTargetNotReady}
      - {eval_time: 33m, alertname: PaddockTargetNotReady}
      - eval_time: 55m
        alertname: PaddockTargetNotReady
        exp_alerts:
          - exp_labels: {severity: warning, job: paddock, namespace: team, name: web}
            exp_annotations:
              summary: CDTarget team/web is not ready; run paddock status to see why.
  - interval: 1m
    input_series:
      - series: 'paddock_target_failing_hosts{job="paddock",namespace="team",name="web"}'
        values: 0x29 1x30
    alert_rule_test:
      - {eval_time: 29m, alertname: PaddockHostLookupFailing}
      - {eval_time: 33m, alertname: PaddockHostLookupFailing}
      - eval_time: 55m
        alertname: PaddockHostLookupFailing
        exp_alerts:
          - exp_labels: {severity: warning, job: paddock, namespace: team, name: web}
            exp_annotations:
              summary: A host of CDTarget team/web does not resolve; its last known addresses remain allowed.
  - interval: 1m
    input_series:
      - series: 'paddock_pool_reachable{job="paddock",namespace="team",name="web"}'
        values: 1x29 0x30
    alert_rule_test:
      - {eval_time: 29m, alertname: PaddockPoolUnreachable}
      - {eval_time: 33m, alertname: PaddockPoolUnreachable}
      - eval_time: 55m
        alertname: PaddockPoolUnreachable
        exp_alerts:
          - exp_labels: {severity: warning, job: paddock, namespace: team, name: web}
            exp_annotations:
              summary: The queue of CDTarget team/web cannot be read, so its agents do not scale.
  - interval: 1m
    input_series:
      - series: 'paddock_queued_jobs{job="paddock",namespace="team",name="web"}'
        values: 0x29 2x30
    alert_rule_test:
      - {eval_time: 29m, alertname: PaddockJobsWaiting}
      - {eval_time: 33m, alertname: PaddockJobsWaiting}
      - eval_time: 55m
        alertname: PaddockJobsWaiting
        exp_alerts:
          - exp_labels: {severity: info, job: paddock, namespace: team, name: web}
            exp_annotations:
              summary: Jobs have been waiting for the agents of CDTarget team/web.
  - interval: 1m
    input_series:
      - series: 'paddock_team_policy_ready{job="paddock",name="payments"}'
        values: 1x29 0x30
    alert_rule_test:
      - {eval_time: 29m, alertname: PaddockTeamPolicyBroken}
      - {eval_time: 33m, alertname: PaddockTeamPolicyBroken}
      - eval_time: 55m
        alertname: PaddockTeamPolicyBroken
        exp_alerts:
          - exp_labels: {severity: critical, job: paddock, name: payments}
            exp_annotations:
              summary: CDTargetPolicy payments is invalid or ties with another on priority; see its status.
  - interval: 1m
    input_series:
      - series: 'paddock_grant_expiring{job="paddock",namespace="shop",name="restore"}'
        values: 0x29 1x30
    alert_rule_test:
      - {eval_time: 29m, alertname: PaddockGrantExpiring}
      - {eval_time: 33m, alertname: PaddockGrantExpiring}
      - eval_time: 55m
        alertname: PaddockGrantExpiring
        exp_alerts:
          - exp_labels: {severity: info, job: paddock, namespace: shop, name: restore}
            exp_annotations:
              summary: EgressGrant restore for shop expires within a day.
