# Every replica reports the whole cluster, so each rule folds the replicas into one alert.
groups:
  - name: joinwatch-nodes
    rules:
      - alert: JoinwatchNodeWaiting
        expr: max by (cluster, kind) (joinwatch_oldest_wait_seconds{kind=~"client|serving"}) > 600
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A node of {{ $labels.cluster }} has waited over 10 minutes for its {{ $labels.kind }} certificate.
      - alert: JoinwatchNodeStuck
        # In these, a node is stuck though no request of its may be pending.
        expr: |
          max by (cluster, cause) (joinwatch_open_problems{cause=~"client-cert-missing|client-cert-expired|node-name-mismatch|machine-without-node|machine-launch-failed|signer-not-issuing|signer-refused|bootstrap-token-invalid|bootstrap-rbac-missing|credentials-rejected"}) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: A node cannot join {{ $labels.cluster }} ({{ $labels.cause }}).
      - alert: JoinwatchUnsafeApproval
        expr: max by (cluster) (joinwatch_open_problems{cause="unsafe-approval"}) > 0
        labels: {severity: critical}
        annotations:
          summary: A request that fails the audit was approved outside joinwatch in {{ $labels.cluster }}.
      - alert: JoinwatchNeedsAPerson
        expr: max by (cluster, cause) (joinwatch_open_problems{cause=~"unreviewed-approval|unsafe-request|quarantined-node-active"}) > 0
        labels: {severity: warning}
        annotations:
          summary: A certificate request in {{ $labels.cluster }} needs a person to look at it ({{ $labels.cause }}).
      - alert: JoinwatchCertificateExpiring
        expr: max by (cluster) (joinwatch_open_problems{cause="cert-expiring"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A node certificate in {{ $labels.cluster }} is overdue for renewal.
  - name: joinwatch-itself
    rules:
      - alert: JoinwatchAbsent
        expr: absent(joinwatch_cluster_live)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: joinwatch reports no cluster. It is down, or Prometheus cannot sign in.
      - alert: JoinwatchClusterAbsent
        expr: |
          group by (cluster) (last_over_time(joinwatch_cluster_live[1d]))
            unless group by (cluster) (joinwatch_cluster_live)
            and on () count(joinwatch_cluster_live)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: joinwatch no longer reports {{ $labels.cluster }}.
      - alert: JoinwatchBlind
        expr: min by (cluster) (joinwatch_cluster_live) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: joinwatch cannot see {{ $labels.cluster }}, so its other alerts cannot be trusted.
      - alert: JoinwatchSourceBlind
        expr: |
          max by (cluster, source) (joinwatch_source_blind_seconds) > 900
            and on (cluster) min by (cluster) (joinwatch_cluster_live) == 1
        labels: {severity: warning}
        annotations:
          summary: joinwatch cannot read {{ $labels.source }} in {{ $labels.cluster }}.
      - alert: JoinwatchLoopStuck
        expr: max(joinwatch_failing_loops) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A loop of joinwatch is dead or stuck.
      - alert: JoinwatchNotRecording
        expr: max by (cluster) (joinwatch_recording) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica is recording {{ $labels.cluster }}. Check the database.
      - alert: JoinwatchDiskFilling
        # NaN, and so silent, on PostgreSQL, whose free space joinwatch cannot see.
        expr: |
          min(joinwatch_database_full_in_seconds < 30 * 86400) / 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The disk of joinwatch's database will be full in {{ $value | printf "%.0f" }} days.
      - alert: JoinwatchDiskNearlyFull
        expr: |
          count(joinwatch_database_full_in_seconds < 3 * 86400 or joinwatch_database_free_bytes < 100000000)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The disk of joinwatch's database is nearly full. On a full disk, nothing can be decided.
      - alert: JoinwatchDiagnosisIncomplete
        expr: |
          min by (cluster) (joinwatch_diagnosis_complete) == 0
            and on (cluster) min by (cluster) (joinwatch_cluster_live) == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Problems in {{ $labels.cluster }} may go unseen. Its problems page says why.
      - alert: JoinwatchChainBroken
        expr: min by (cluster) (joinwatch_chain_intact unless joinwatch_chain_unchecked == 1) == 0
        labels: {severity: critical}
        annotations:
          summary: The audit history of {{ $labels.cluster }} was altered or damaged.
      - alert: JoinwatchChainUnchecked
        expr: max by (cluster) (joinwatch_chain_unchecked) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The audit history of {{ $labels.cluster }} cannot be read, so it cannot be verified.
      - alert: JoinwatchSigningKeyChanged
        expr: max by (cluster) (joinwatch_signing_key_changed) == 1
        labels: {severity: critical}
        annotations:
          summary: The key that signs the exports of {{ $labels.cluster }} has changed.
      - alert: JoinwatchChainAheadOfClock
        expr: max by (cluster) (joinwatch_chain_ahead_seconds) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The audit history of {{ $labels.cluster }} bears a time that is ahead of the clock.
      - alert: JoinwatchPolicyInvalid
        expr: min by (cluster) (joinwatch_policy_valid) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The policy file of {{ $labels.cluster }} is invalid, so the last good one is in force.
      - alert: JoinwatchGateNotWorking
        expr: min by (cluster) (joinwatch_gate_working{mode!="off"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The gate of {{ $labels.cluster }} may let unsafe approvals through. The overview says why.
      - alert: JoinwatchNotificationsFailing
        expr: min by (cluster, target) (joinwatch_notification_target_up) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Notifications about {{ $labels.cluster }} do not reach {{ $labels.target }}. The overview says why.
      - alert: JoinwatchGateBypassed
        expr: max by (cluster) (joinwatch_gate_last_miss_timestamp_seconds > 0) > time() - 3600
        labels: {severity: warning}
        annotations:
          summary: An approval in {{ $labels.cluster }} went past the gate in the last hour.
