# For `promtool test rules`. Each case lists every alert that fires, so it also proves silence.
rule_files: [../../deploy/helm/joinwatch/files/alerts.yaml]
tests:
  - name: one waiting node pages once, however many replicas report it
    interval: 1m
    input_series:
      - {series: 'joinwatch_cluster_live{cluster="lab"}', values: 1x20}
      - {series: 'joinwatch_oldest_wait_seconds{cluster="lab",kind="client",pod="a"}', values: 0+60x15 0x4}
      - {series: 'joinwatch_oldest_wait_seconds{cluster="lab",kind="client",pod="b"}', values: 0+60x15 0x4}
      - {series: 'joinwatch_oldest_wait_seconds{cluster="lab",kind="other"}', values: 0+60x20}
      - {series: 'joinwatch_recording{cluster="lab",pod="a"}', values: 1x20}
      - {series: 'joinwatch_recording{cluster="lab",pod="b"}', values: 0x20}
    promql_expr_test:
      - expr: &firing 'count by (alertname, cluster, severity) (ALERTS{alertstate="firing"})'
        eval_time: 10m
      - expr: *firing
        eval_time: 14m
        exp_samples:
          - {labels: '{alertname="JoinwatchNodeWaiting",cluster="lab",severity="critical"}', value: 1}
      - {expr: *firing, eval_time: 18m}

  - name: problems page though no request is pending
    interval: 1m
    input_series:
      - {series: 'joinwatch_cluster_live{cluster="lab"}', values: 1x20}
      - {series: 'joinwatch_open_problems{cluster="lab",cause="node-name-mismatch"}', values: 1x20}
      - {series: 'joinwatch_open_problems{cluster="lab",cause="unsafe-approval"}', values: 1x20}
      - {series: 'joinwatch_open_problems{cluster="lab",cause="cert-expiring"}', values: 1x20}
      - {series: 'joinwatch_open_problems{cluster="lab",cause="unreviewed-approval"}', values: 1x20}
      - {series: 'joinwatch_open_problems{cluster="lab",cause="signer-refused"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="JoinwatchNodeStuck",cluster="lab",severity="critical"}', value: 1}
          - {labels: '{alertname="JoinwatchNeedsAPerson",cluster="lab",severity="warning"}', value: 1}
          - {labels: '{alertname="JoinwatchUnsafeApproval",cluster="lab",severity="critical"}', value: 1}
          - {labels: '{alertname="JoinwatchCertificateExpiring",cluster="lab",severity="warning"}', value: 1}

  - name: a lost cluster pages once and not for each source, and a short gap not at all
    interval: 1m
    input_series:
      - {series: 'joinwatch_cluster_live{cluster="lab"}', values: 0x40}
      - {series: 'joinwatch_source_blind_seconds{cluster="lab",source="nodes"}', values: 0+60x40}
      - {series: 'joinwatch_diagnosis_complete{cluster="lab"}', values: 0x40}
      - {series: 'joinwatch_cluster_live{cluster="edge"}', values: 1x32 0x7}
    promql_expr_test:
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="JoinwatchBlind",cluster="lab",severity="critical"}', value: 1}

  - name: one cluster goes missing, and then joinwatch does
    interval: 1m
    input_series:
      - {series: 'joinwatch_cluster_live{cluster="edge"}', values: 1 1 stale}
      - {series: 'joinwatch_cluster_live{cluster="lab"}', values: 1x10 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="JoinwatchClusterAbsent",cluster="edge",severity="critical"}', value: 1}
      - expr: *firing
        eval_time: 18m
        exp_samples:
          - {labels: '{alertname="JoinwatchAbsent",severity="critical"}', value: 1}

  - name: a chain that cannot be checked is not called altered; a new key and a clock's jump show
    interval: 1m
    input_series:
      - {series: 'joinwatch_cluster_live{cluster="lab"}', values: 1x10}
      - {series: 'joinwatch_chain_intact{cluster="lab"}', values: 0x10}
      - {series: 'joinwatch_chain_unchecked{cluster="lab"}', values: 1x10}
      - {series: 'joinwatch_signing_key_changed{cluster="lab"}', values: 1x10}
      - {series: 'joinwatch_chain_ahead_seconds{cluster="lab"}', values: 3600-60x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="JoinwatchChainUnchecked",cluster="lab",severity="critical"}', value: 1}
          - {labels: '{alertname="JoinwatchSigningKeyChanged",cluster="lab",severity="critical"}', value: 1}
          - {labels: '{alertname="JoinwatchChainAheadOfClock",cluster="lab",severity="warning"}', value: 1}

  - name: joinwatch is live and unwell
    interval: 1m
    input_series:
      - {series: 'joinwatch_cluster_live{cluster="lab"}', values: 1x40}
      - {series: 'joinwatch_source_blind_seconds{cluster="lab",source="events"}', values: 0+60x40}
      - {series: 'joinwatch_diagnosis_complete{cluster="lab"}', values: 0x40}
      - {series: 'joinwatch_recording{cluster="lab"}', values: 0x40}
      - {series: 'joinwatch_chain_intact{cluster="lab"}', values: 0x40}
      - {series: 'joinwatch_policy_valid{cluster="lab"}', values: 0x40}
      - {series: joinwatch_failing_loops, values: 1x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="JoinwatchSourceBlind",cluster="lab",severity="warning"}', value: 1}
          - {labels: '{alertname="JoinwatchDiagnosisIncomplete",cluster="lab",severity="warning"}', value: 1}
          - {labels: '{alertname="JoinwatchNotRecording",cluster="lab",severity="critical"}', value: 1}
          - {labels: '{alertname="JoinwatchChainBroken",cluster="lab",severity="critical"}', value: 1}
          - {labels: '{alertname="JoinwatchPolicyInvalid",cluster="lab",severity="warning"}', value: 1}
          - {labels: '{alertname="JoinwatchLoopStuck",severity="critical"}', value: 1}

  - name: one notification target is down, and another only for a moment
    interval: 1m
    input_series:
      - {series: 'joinwatch_cluster_live{cluster="lab"}', values: 1x20}
      - {series: 'joinwatch_notification_target_up{cluster="lab",target="slack"}', values: 0x20}
      - {series: 'joinwatch_notification_target_up{cluster="lab",target="webhook"}', values: 1x9 0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="JoinwatchNotificationsFailing",cluster="lab",severity="warning"}', value: 1}

  - name: one gate is not working and was bypassed, and another is off
    interval: 1m
    input_series:
      - {series: 'joinwatch_cluster_live{cluster="lab"}', values: 1x70}
      - {series: 'joinwatch_recording{cluster="lab"}', values: 1x70}
      - {series: 'joinwatch_gate_working{cluster="lab",mode="block"}', values: 0x15 1x55}
      - {series: 'joinwatch_gate_last_miss_timestamp_seconds{cluster="lab"}', values: 60x70}
      - {series: 'joinwatch_gate_working{cluster="edge",mode="off"}', values: 0x70}
      - {series: 'joinwatch_gate_last_miss_timestamp_seconds{cluster="edge"}', values: 0x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="JoinwatchGateNotWorking",cluster="lab",severity="critical"}', value: 1}
          - {labels: '{alertname="JoinwatchGateBypassed",cluster="lab",severity="warning"}', value: 1}
      - {expr: *firing, eval_time: 65m}

  - name: a disk that fills warns and then pages, and one that is not known or not growing is silent
    interval: 1m
    input_series:
      - {series: 'joinwatch_cluster_live{cluster="lab"}', values: 1x120}
      - {series: 'joinwatch_database_full_in_seconds{pod="a"}', values: 864000x70 86400x10 +Inf+0x40}
      - {series: 'joinwatch_database_free_bytes{pod="a"}', values: 1000000000x100 1000x20}
      - {series: 'joinwatch_database_full_in_seconds{pod="b"}', values: NaN+0x120}
      - {series: 'joinwatch_database_free_bytes{pod="b"}', values: NaN+0x120}
    promql_expr_test:
      - expr: *firing
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="JoinwatchDiskFilling",severity="warning"}', value: 1}
      - expr: *firing
        eval_time: 79m
        exp_samples:
          - {labels: '{alertname="JoinwatchDiskFilling",severity="warning"}', value: 1}
          - {labels: '{alertname="JoinwatchDiskNearlyFull",severity="critical"}', value: 1}
      - {expr: *firing, eval_time: 95m}
      - expr: *firing
        eval_time: 110m
        exp_samples:
          - {labels: '{alertname="JoinwatchDiskNearlyFull",severity="critical"}', value: 1}
