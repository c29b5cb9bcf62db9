# For promtool test rules. An entry with no exp_alerts says that nothing fires.
rule_files: [../../../../docs/alerts.yaml]
evaluation_interval: 5m
tests:
  - name: a cluster is not Ready
    interval: 5m
    input_series:
      - {series: 'exclave_cluster_ready{cluster="bad"}', values: '0x20'}
      - {series: 'exclave_cluster_suspended{cluster="bad"}', values: '0x20'}
      - {series: 'exclave_cluster_ready{cluster="suspended"}', values: '0x20'}
      - {series: 'exclave_cluster_suspended{cluster="suspended"}', values: '1x20'}
      - {series: 'exclave_cluster_ready{cluster="good", pod="a"}', values: '0x20'}
      - {series: 'exclave_cluster_suspended{cluster="good", pod="a"}', values: '0x20'}
      - {series: 'exclave_cluster_ready{cluster="good", pod="b"}', values: '1x20'}
      - {series: 'exclave_cluster_suspended{cluster="good", pod="b"}', values: '0x20'}
    alert_rule_test:
      - {alertname: ExclaveClusterNotReady, eval_time: 10m}
      - alertname: ExclaveClusterNotReady
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: bad}
            exp_annotations: {summary: "Cluster bad is not Ready. `exclave status` says why."}
  - name: an App is not Ready
    interval: 5m
    input_series:
      - {series: 'exclave_app_ready{cluster="bad", app="web"}', values: '0x20'}
      - {series: 'exclave_app_suspended{cluster="bad", app="web"}', values: '0x20'}
      - {series: 'exclave_app_ready{cluster="suspended", app="web"}', values: '0x20'}
      - {series: 'exclave_app_suspended{cluster="suspended", app="web"}', values: '1x20'}
      - {series: 'exclave_app_ready{cluster="good", pod="a", app="web"}', values: '0x20'}
      - {series: 'exclave_app_suspended{cluster="good", pod="a", app="web"}', values: '0x20'}
      - {series: 'exclave_app_ready{cluster="good", pod="b", app="web"}', values: '1x20'}
      - {series: 'exclave_app_suspended{cluster="good", pod="b", app="web"}', values: '0x20'}
    alert_rule_test:
      - {alertname: ExclaveAppNotReady, eval_time: 10m}
      - alertname: ExclaveAppNotReady
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: bad, app: web}
            exp_annotations: {summary: "App web is not Ready in bad. `exclave status` says why."}
  - name: nobody holds a Lease
    interval: 5m
    input_series:
      - {series: 'exclave_cluster_lease_held{cluster="bad"}', values: '0x20'}
      - {series: 'exclave_cluster_suspended{cluster="bad"}', values: '0x20'}
      - {series: 'exclave_cluster_lease_held{cluster="suspended"}', values: '0x20'}
      - {series: 'exclave_cluster_suspended{cluster="suspended"}', values: '1x20'}
      - {series: 'exclave_cluster_lease_held{cluster="good", pod="a"}', values: '0x20'}
      - {series: 'exclave_cluster_suspended{cluster="good", pod="a"}', values: '0x20'}
      - {series: 'exclave_cluster_lease_held{cluster="good", pod="b"}', values: '1x20'}
      - {series: 'exclave_cluster_suspended{cluster="good", pod="b"}', values: '0x20'}
    alert_rule_test:
      - {alertname: ExclaveClusterNotReconciled, eval_time: 0m}
      - alertname: ExclaveClusterNotReconciled
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: bad}
            exp_annotations: {summary: "No reconciler holds the Lease of bad, so it takes no commits."}
  - name: a cluster is behind, or contested
    interval: 5m
    input_series:
      - {series: 'exclave_cluster_behind{cluster="bad"}', values: '1x20'}
      - {series: 'exclave_cluster_behind{cluster="rolling"}', values: '1x6 0x14'}
      - {series: 'exclave_cluster_contested_objects{cluster="bad"}', values: '2x20'}
      - {series: 'exclave_cluster_contested_objects{cluster="good"}', values: '0x20'}
    alert_rule_test:
      - {alertname: ExclaveClusterBehindGit, eval_time: 30m}
      - alertname: ExclaveClusterBehindGit
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: bad}
            exp_annotations: {summary: "What is in Git is not in force in bad. `exclave status` says what it waits for."}
      - {alertname: ExclaveRivalController, eval_time: 10m}
      - alertname: ExclaveRivalController
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: bad}
            exp_annotations: {summary: "Another writer keeps changing objects in bad. `exclave status` names them."}
  - name: one reconciler loses Git, then both, and then both have gone
    interval: 5m
    input_series:
      - {series: 'exclave_source_up{pod="a"}', values: '0x12'}
      - {series: 'exclave_source_up{pod="b"}', values: '1x5 0x6'}
    alert_rule_test:
      - {alertname: ExclaveCannotReadGit, eval_time: 25m}
      - alertname: ExclaveCannotReadGit
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No reconciler can read Git, or none is scraped."}
      - alertname: ExclaveCannotReadGit
        eval_time: 120m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No reconciler can read Git, or none is scraped."}
  - name: a commit does not validate
    interval: 5m
    input_series:
      - {series: 'exclave_source_valid', values: '1x5 0x6'}
    alert_rule_test:
      - {alertname: ExclaveCommitInvalid, eval_time: 25m}
      - alertname: ExclaveCommitInvalid
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The newest commit does not validate, so clusters stay on an earlier one. Run `exclave validate`."}
  - name: a link stays down across a failover
    interval: 5m
    input_series:
      - {series: 'exclave_link_up{home="hq", host="east", pod="a"}', values: '1 0 stale'}
      - {series: 'exclave_link_up{home="hq", host="east", pod="b"}', values: '_ _ 0x4'}
      - {series: 'exclave_link_up{home="hq", host="west"}', values: '1 0 1x4'}
      - {series: 'exclave_link_up{home="hq", host="lost"}', values: '0x6'}
      - {series: 'exclave_link_info{home="hq", host="lost", state="Lost"}', values: '1x6'}
    alert_rule_test:
      - {alertname: ExclaveLinkDown, eval_time: 5m}
      - alertname: ExclaveLinkDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, home: hq, host: east}
            exp_annotations: {summary: "The link from hq to east is not Ready. `exclave status` says why."}
  - name: an agent fails over, then has no leader, and then has gone
    interval: 5m
    input_series:
      - {series: 'exclave_agent_leader{job="hq", pod="a"}', values: '1 1 stale'}
      - {series: 'exclave_agent_leader{job="hq", pod="b"}', values: '0 0 1x3 0x3 stale'}
      - {series: 'exclave_agent_leader{job="other", pod="c"}', values: '1x30'}
    alert_rule_test:
      - {alertname: ExclaveAgentHasNoLeader, eval_time: 25m}
      - alertname: ExclaveAgentHasNoLeader
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: critical, job: hq}
            exp_annotations: {summary: "No replica of an agent leads, so nothing serves its links. Look at the pods of exclave-agent."}
      - alertname: ExclaveAgentHasNoLeader
        eval_time: 120m
        exp_alerts:
          - exp_labels: {severity: critical, job: hq}
            exp_annotations: {summary: "No replica of an agent leads, so nothing serves its links. Look at the pods of exclave-agent."}
  - name: a pod is stuck, while a queue that moves is not
    interval: 5m
    input_series:
      - {series: 'exclave_link_oldest_waiting_pod_timestamp_seconds{home="hq", host="east", state="Waiting", reason="OverQuota"}', values: '0x12'}
      - {series: 'exclave_link_oldest_waiting_pod_timestamp_seconds{home="hq", host="east", state="Waiting", reason="Starting"}', values: '0+300x12'}
      - {series: 'exclave_link_oldest_waiting_pod_timestamp_seconds{home="hq", host="east", state="Unplaced", reason="NoRoom"}', values: '0x12'}
      - {series: 'exclave_link_oldest_waiting_pod_timestamp_seconds{home="hq", host="west", state="Unplaced", reason="NoRoom"}', values: '0x12'}
    alert_rule_test:
      - {alertname: ExclavePodsWaiting, eval_time: 30m}
      - alertname: ExclavePodsWaiting
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, home: hq, host: east, reason: OverQuota}
            exp_annotations: {summary: "A pod of hq has waited over 30 minutes to run in east (OverQuota). `exclave status` says what to change."}
      - {alertname: ExclavePodsWithNoHost, eval_time: 30m}
      - alertname: ExclavePodsWithNoHost
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, home: hq, reason: NoRoom}
            exp_annotations: {summary: "A pod of hq has had no host for over 30 minutes (NoRoom). `exclave status` says what to change."}
  - name: namespaces fill a quota together, and two leaders do not count twice
    interval: 5m
    input_series:
      - {series: 'exclave_link_requested{home="hq", host="east", home_namespace="a", resource="cpu"}', values: '10x20'}
      - {series: 'exclave_link_requested{home="hq", host="east", home_namespace="b", resource="cpu"}', values: '9x20'}
      - {series: 'exclave_link_quota{home="hq", host="east", resource="cpu"}', values: '20x20'}
      - {series: 'exclave_link_requested{home="hq", host="east", home_namespace="a", resource="pods", pod="old"}', values: '5x20'}
      - {series: 'exclave_link_requested{home="hq", host="east", home_namespace="a", resource="pods", pod="new"}', values: '5x20'}
      - {series: 'exclave_link_quota{home="hq", host="east", resource="pods"}', values: '10x20'}
      - {series: 'exclave_link_requested{home="hq", host="east", home_namespace="a", resource="memory"}', values: '1x20'}
      - {series: 'exclave_link_quota{home="hq", host="east", resource="memory"}', values: '0x20'}
    alert_rule_test:
      - {alertname: ExclaveQuotaAlmostFull, eval_time: 30m}
      - alertname: ExclaveQuotaAlmostFull
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: info, home: hq, host: east, resource: cpu}
            exp_annotations: {summary: "hq uses 95% of its quota of cpu in east."}
  - name: what expires soon and is not renewed
    interval: 5m
    input_series:
      - {series: 'exclave_link_credential_expiry_timestamp_seconds{home="hq", host="east", end="host"}', values: '864000x90'}
      - {series: 'exclave_link_credential_expiry_timestamp_seconds{home="hq", host="east", end="home"}', values: '31536000x90'}
      - {series: 'exclave_link_credential_expiry_timestamp_seconds{home="hq", host="external", end="host"}', values: '86400x29 95040x60'}
      - {series: 'exclave_link_certificate_expiry_timestamp_seconds{home="hq", host="east"}', values: '432000x90'}
      - {series: 'exclave_link_certificate_expiry_timestamp_seconds{home="hq", host="west"}', values: '864000x90'}
      - {series: 'exclave_link_certificate_expiry_timestamp_seconds{home="hq", host="daily"}', values: '86400x29 129600x60'}
    alert_rule_test:
      - {alertname: ExclaveCredentialExpiring, eval_time: 5h}
      - alertname: ExclaveCredentialExpiring
        eval_time: 7h
        exp_alerts:
          - exp_labels: {severity: warning, home: hq, host: east, end: host}
            exp_annotations: {summary: "The link from hq to east is not renewing its token for its host. Run `exclave apply` where both can be reached."}
      - {alertname: ExclaveCertificateExpiring, eval_time: 5h}
      - alertname: ExclaveCertificateExpiring
        eval_time: 7h
        exp_alerts:
          - exp_labels: {severity: warning, home: hq, host: east}
            exp_annotations: {summary: "The link from hq to east is not renewing the certificate that kubectl logs and exec need. `exclave status` says why."}
  - name: starts are slow over one link
    interval: 5m
    input_series:
      - {series: 'exclave_link_pod_start_delay_seconds_bucket{home="hq", host="east", le="10"}', values: '0+5x20'}
      - {series: 'exclave_link_pod_start_delay_seconds_bucket{home="hq", host="east", le="30"}', values: '0+10x20'}
      - {series: 'exclave_link_pod_start_delay_seconds_bucket{home="hq", host="east", le="+Inf"}', values: '0+10x20'}
      - {series: 'exclave_link_pod_start_delay_seconds_bucket{home="hq", host="west", le="10"}', values: '0+10x20'}
      - {series: 'exclave_link_pod_start_delay_seconds_bucket{home="hq", host="west", le="30"}', values: '0+10x20'}
      - {series: 'exclave_link_pod_start_delay_seconds_bucket{home="hq", host="west", le="+Inf"}', values: '0+10x20'}
      - {series: 'exclave_link_pod_start_delay_seconds_bucket{home="hq", host="idle", le="10"}', values: '0x20'}
      - {series: 'exclave_link_pod_start_delay_seconds_bucket{home="hq", host="idle", le="+Inf"}', values: '7x20'}
    alert_rule_test:
      - {alertname: ExclavePodsStartSlowly, eval_time: 20m}
      - alertname: ExclavePodsStartSlowly
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, home: hq, host: east}
            exp_annotations: {summary: "Offloading from hq to east adds over 10 seconds to one start in ten. Look at the agent's log, and at both API servers."}
