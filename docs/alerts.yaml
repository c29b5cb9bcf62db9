# Prometheus alert rules for Exclave. monitoring.md says how to load them.
groups:
  # Each reconciler reports every cluster that it could serve, so these take the max.
  - name: exclave-reconciler
    rules:
      - alert: ExclaveClusterNotReady
        expr: max by (cluster) (exclave_cluster_ready + exclave_cluster_suspended) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Cluster {{ $labels.cluster }} is not Ready. `exclave status` says why.
      - alert: ExclaveAppNotReady
        expr: max by (cluster, app) (exclave_app_ready + exclave_app_suspended) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: App {{ $labels.app }} is not Ready in {{ $labels.cluster }}. `exclave status` says why.
      - alert: ExclaveClusterNotReconciled
        expr: max by (cluster) (exclave_cluster_lease_held + exclave_cluster_suspended) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No reconciler holds the Lease of {{ $labels.cluster }}, so it takes no commits.
      - alert: ExclaveClusterBehindGit
        expr: max by (cluster) (exclave_cluster_behind) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: What is in Git is not in force in {{ $labels.cluster }}. `exclave status` says what it waits for.
      - alert: ExclaveRivalController
        expr: max by (cluster) (exclave_cluster_contested_objects) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Another writer keeps changing objects in {{ $labels.cluster }}. `exclave status` names them.
      - alert: ExclaveCannotReadGit
        expr: max(exclave_source_up) == 0 or absent(exclave_source_up)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: No reconciler can read Git, or none is scraped.
      - alert: ExclaveCommitInvalid
        expr: min(exclave_source_valid) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The newest commit does not validate, so clusters stay on an earlier one. Run `exclave validate`.

  # Only an agent's leader exports its links. These leave out its pod, so that a failover restarts no alert.
  - name: exclave-agent
    rules:
      - alert: ExclaveLinkDown
        expr: max by (home, host) (exclave_link_up) == 0 unless on (home, host) exclave_link_info{state="Lost"}
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The link from {{ $labels.home }} to {{ $labels.host }} is not Ready. `exclave status` says why.
      # An agent that has gone exports nothing, so this remembers it for a day.
      - alert: ExclaveAgentHasNoLeader
        expr: |
          max without (instance, pod) (max_over_time(exclave_agent_leader[1d]))
            unless max without (instance, pod) (exclave_agent_leader) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of an agent leads, so nothing serves its links. Look at the pods of exclave-agent.
      - alert: ExclavePodsWaiting
        expr: time() - min by (home, host, reason) (exclave_link_oldest_waiting_pod_timestamp_seconds{state="Waiting"}) > 30 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A pod of {{ $labels.home }} has waited over 30 minutes to run in {{ $labels.host }} ({{ $labels.reason }}). `exclave status` says what to change.
      - alert: ExclavePodsWithNoHost
        expr: time() - min by (home, reason) (exclave_link_oldest_waiting_pod_timestamp_seconds{state="Unplaced"}) > 30 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A pod of {{ $labels.home }} has had no host for over 30 minutes ({{ $labels.reason }}). `exclave status` says what to change.
      - alert: ExclaveQuotaAlmostFull
        expr: |
          sum by (home, host, resource) (max by (home, host, home_namespace, resource) (exclave_link_requested))
            / max by (home, host, resource) (exclave_link_quota > 0) > 0.9
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.home }} uses {{ $value | humanizePercentage }} of its quota of {{ $labels.resource }} in {{ $labels.host }}."
      # These two pass over what is short-lived, for as long as it is renewed each day.
      - alert: ExclaveCredentialExpiring
        expr: |
          max by (home, host, end) (exclave_link_credential_expiry_timestamp_seconds) - time() < 30 * 86400
            unless changes(max by (home, host, end) (exclave_link_credential_expiry_timestamp_seconds)[1d:10m]) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: The link from {{ $labels.home }} to {{ $labels.host }} is not renewing its token for its {{ $labels.end }}. Run `exclave apply` where both can be reached.
      - alert: ExclaveCertificateExpiring
        expr: |
          max by (home, host) (exclave_link_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
            unless changes(max by (home, host) (exclave_link_certificate_expiry_timestamp_seconds)[1d:10m]) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: The link from {{ $labels.home }} to {{ $labels.host }} is not renewing the certificate that kubectl logs and exec need. `exclave status` says why.
      - alert: ExclavePodsStartSlowly
        expr: histogram_quantile(0.9, sum by (home, host, le) (rate(exclave_link_pod_start_delay_seconds_bucket[15m]))) > 10
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Offloading from {{ $labels.home }} to {{ $labels.host }} adds over 10 seconds to one start in ten. Look at the agent's log, and at both API servers.
