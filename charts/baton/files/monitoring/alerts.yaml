# Prometheus rules for Baton. docs/runbook.md has an entry for each alert.
#
# A fleet is one `job` in one `namespace`, so scrape all of a fleet's processes in one job.
# Every selector has `job!=""`, which the chart replaces with its own fleet.
groups:
  - name: baton.availability
    rules:
      # It outlasts the fleet's series, so that an alert can name a fleet that has lost its processes.
      - record: baton:fleet:seen
        expr: >-
          group by (namespace, job) (
          last_over_time(baton_executor_state{job!=""}[1h]) or last_over_time(baton_gateway_watches{job!=""}[1h]))

      - alert: BatonNotScraped
        expr: absent(baton:fleet:seen{job!=""})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Prometheus has no metrics from Baton, so no other alert can fire.
          description: Check the scrape configuration, or that Prometheus selects the PodMonitor.

      - alert: BatonNoExecutor
        expr: >-
          baton:fleet:seen{job!=""} unless on (namespace, job)
          baton_executor_state{job!="", state=~"serving|cordoned"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No executor can take lanes, so no program runs and nothing is trimmed.
          description: Start one. If some are running, `baton rollout status` says what keeps them out.

      - alert: BatonNoGateway
        expr: baton:fleet:seen{job!=""} unless on (namespace, job) baton_gateway_watches{job!=""}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No gateway is up, so programs cannot be submitted or watched.
          description: Programs go on running. See the gateways' log.

      - alert: BatonProcessDown
        expr: up{job!=""} == 0 and on (namespace, job) baton:fleet:seen{job!=""}
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus."
          description: See its pod's events and log, and check that Prometheus may reach its port.

      - alert: BatonProcessRestarting
        expr: >-
          changes(process_start_time_seconds{job!=""}[30m]) > 2
          and on (namespace, job) baton:fleet:seen{job!=""}
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has restarted {{ $value }} times in 30 minutes."
          description: See its previous log, and whether it ran out of memory.

      - alert: BatonNatsUnreachable
        expr: baton_survey_age_seconds{job!=""} > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has had no answer from JetStream for {{ $value | humanizeDuration }}."
          description: Check that a majority of the NATS servers is up, and that the executor can reach them.

      - alert: BatonCommitsFailing
        expr: rate(baton_commit_failures_total{job!=""}[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: NATS keeps refusing or missing the commits of {{ $labels.instance }}.
          description: They are retried, and nothing is lost. Check that NATS has disk space and a leader.

      # A gateway that stops ends its watches with UNAVAILABLE, and they resume on another.
      - alert: BatonCallsFailing
        expr: >-
          sum by (namespace, job) (rate(
          baton_gateway_calls_total{job!="", method!="Watch", code=~"UNAVAILABLE|DEADLINE_EXCEEDED|INTERNAL|UNKNOWN"}[5m]))
          / sum by (namespace, job) (rate(baton_gateway_calls_total{job!="", method!="Watch"}[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The gateways fail {{ $value | humanizePercentage }} of calls.
          description: Check NATS, and see the gateways' log.

      - alert: BatonControllerFailing
        expr: sum by (namespace, job) (rate(baton_controller_failures_total{job!=""}[2m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The controller keeps failing, so Program resources and cordons may have no effect.
          description: Programs and hand-overs go on. Its log says whether Kubernetes or a gateway is failing it.

  - name: baton.lanes
    rules:
      - alert: BatonLanesWithoutOwner
        expr: max by (namespace, job) (baton_unowned_lanes{job!=""}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No executor runs the programs of {{ $value }} lanes.
          description: Their ticks wait in the feed. See `baton rollout status`.

      - alert: BatonLaneCannotBeLoaded
        expr: baton_unloadable_lanes{job!=""} > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot load {{ $value }} lanes."
          description: Their programs may not be running. The executor's log gives the reason.

      - alert: BatonRepeatedFailovers
        expr: sum by (namespace, job) (increase(baton_claims_total{job!=""}[10m])) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: Lanes keep being claimed, with no hand-over.
          description: An executor keeps dying, freezing or losing NATS.

      - alert: BatonHandoverSlow
        expr: max by (namespace, job) (baton_handover_longest_pause_seconds{job!=""}) > 1
        labels: {severity: warning}
        annotations:
          summary: A hand-over paused a lane for {{ $value | humanizeDuration }}.
          description: Nothing is lost. Check the disks of NATS, the executors' CPU and the clocks.

  - name: baton.releases
    rules:
      - alert: BatonReleaseHeldBack
        expr: count by (namespace, job, baton_release) (baton_executor_state{job!="", state="held_back"} == 1)
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Release {{ $labels.baton_release }} computes differently or does not fit the fleet, and takes no lanes.
          description: See `baton rollout status`. Roll back, or let the change through with `baton rollout accept`.

      - alert: BatonRehearsalNotPassed
        expr: >-
          count by (namespace, job, instance) (baton_executor_state{job!="", state=~"starting|rehearsing"} == 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is still starting or rehearsing, and takes no lanes."
          description: Its /readyz says what it is waiting for.

      - alert: BatonRolloutStalled
        expr: count by (namespace, job) (group by (namespace, job, baton_release) (baton_lanes{job!=""})) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Executors of {{ $value }} releases have been running side by side for 30 minutes.
          description: See `baton rollout status`, and look for pods that cannot start.

  - name: baton.speed
    rules:
      - alert: BatonHighLatency
        expr: >-
          histogram_quantile(0.99,
          sum by (namespace, job, le) (rate(baton_cycle_latency_seconds_bucket{job!=""}[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One cycle in a hundred ends over {{ $value | humanizeDuration }} after its tick.
          description: Add executors if they are busy. If not, check the disks of NATS.

      - alert: BatonFallingBehind
        expr: baton_feed_lag_seconds{job!=""} > 30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is {{ $value | humanizeDuration }} behind the feed."
          description: Nothing is lost, but outputs are late. Add executors, and check that NATS has disk space.

      - alert: BatonExecutorSaturated
        expr: >-
          rate(process_cpu_seconds_total{job!=""}[5m]) > 0.85
          and on (namespace, job, instance) baton_lanes{job!=""} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of the one core that it can use."
          description: Add executors, or mend the slowest programs.

  - name: baton.programs
    rules:
      - alert: BatonProgramsHalted
        expr: sum by (namespace, job) (baton_halted_programs{job!=""}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A fault has stopped {{ $value }} programs.
          description: They are `failed` in `baton ls`, and `baton status NAME` gives the reason.

      - alert: BatonTicksAboutToBeLost
        expr: sum by (namespace, job) (baton_programs_near_loss{job!=""}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The unread ticks of {{ $value }} programs are near a bound of the feed.
          description: Resume or remove them, or raise the bounds with `baton retention`. The executors' log names them.

      - alert: BatonTicksGone
        expr: sum by (namespace, job) (baton_programs_past_loss{job!=""}) > 0
        labels: {severity: critical}
        annotations:
          summary: Ticks that {{ $value }} programs have not read are gone from the feed.
          description: Once resumed, they go on with the oldest tick that is left. The executors' log names them.

      # The count moves with its lane. For a moment both sides of a hand-over may report it, or neither.
      - alert: BatonMessagesLost
        expr: >-
          sum by (namespace, job) (baton_lost_messages{job!=""}) > max_over_time(
          min_over_time(sum by (namespace, job) (baton_lost_messages{job!=""})[3m:1m])[1h:1m] offset 10m)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Programs have gone on past a gap in the feed.
          description: Their outputs may differ from what every tick would have given. See `baton status NAME`.

      - alert: BatonFeedHeldPastItsBound
        expr: max by (namespace, job) (baton_lanes_holding_feed{job!=""}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The feed is growing past its bound, as {{ $value }} lanes have yet to read it.
          description: Add executors or disk, or remove the programs that `baton ls` shows to be far behind.

  - name: baton.delivery
    rules:
      - alert: BatonDeliveryStalled
        expr: max by (namespace, job) (baton_delivery_lag_seconds{job!=""}) > 900
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: An output has waited {{ $value | humanizeDuration }} to be delivered.
          description: The executors' log names the program, and `baton status NAME` gives the last failure.

      - alert: BatonDeadLetters
        expr: sum by (namespace, job) (baton_dead_letters{job!=""}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Delivery of {{ $value }} outputs has been given up.
          description: See `baton dead-letters ls`, and retry or drop them.

      - alert: BatonDeliveriesLost
        expr: sum by (namespace, job) (increase(baton_deliveries_total{job!="", outcome="lost"}[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: Outputs were removed before they had been delivered.
          description: The executors' log names the program, and `baton status NAME` counts them.

  - name: baton.sources
    rules:
      - alert: BatonSourcesFailing
        expr: sum by (namespace, job) (baton_failing_sources{job!=""}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Programs get no ticks from {{ $value }} of their sources.
          description: The executors' log names each program, and `baton status NAME` gives the cause.
