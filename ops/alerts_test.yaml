# promtool test rules ops/alerts_test.yaml
# Series have a sample a minute. The fleet in job `a` gets into trouble, and the others stay well.
rule_files: [alerts.yaml]
tests:
  - name: BatonNotScraped, an hour after the last series, while BatonNoExecutor can no longer name the fleet
    interval: 1m
    input_series:
      - {series: 'baton_executor_state{job="a", instance="x", state="serving"}', values: 1x9 stale}
    alert_rule_test:
      - {alertname: BatonNotScraped, eval_time: 60m, exp_alerts: []}
      - alertname: BatonNotScraped
        eval_time: 90m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Prometheus has no metrics from Baton, so no other alert can fire.
              description: Check the scrape configuration, or that Prometheus selects the PodMonitor.

  - name: BatonNoExecutor, a cordoned executor counts, and one that is held back or of another fleet does not
    interval: 1m
    input_series:
      - {series: 'baton_executor_state{job="a", instance="x", state="cordoned"}', values: 1x29 stale}
      - {series: 'baton_executor_state{job="a", instance="y", state="serving"}', values: 0x70}
      - {series: 'baton_executor_state{job="a", instance="y", state="held_back"}', values: 1x70}
      - {series: 'baton_executor_state{job="b", instance="x", state="serving"}', values: 1x70}
    alert_rule_test:
      - {alertname: BatonNoExecutor, eval_time: 29m, exp_alerts: []}
      - alertname: BatonNoExecutor
        eval_time: 33m
        exp_alerts:
          - exp_labels: {severity: critical, job: a}
            exp_annotations:
              summary: No executor can take lanes, so no program runs and nothing is trimmed.
              description: Start one. If some are running, `baton rollout status` says what keeps them out.

  - name: BatonNoExecutor, a fleet with no series left, which shares its job with another namespace
    interval: 1m
    input_series:
      - {series: 'baton_executor_state{job="a", instance="x", state="serving", namespace="one"}', values: 1x29 stale}
      - {series: 'baton_executor_state{job="a", instance="x", state="serving", namespace="two"}', values: 1x70}
    alert_rule_test:
      - {alertname: BatonNoExecutor, eval_time: 31m, exp_alerts: []}
      - alertname: BatonNoExecutor
        eval_time: 33m
        exp_alerts:
          - exp_labels: {severity: critical, job: a, namespace: one}
            exp_annotations:
              summary: No executor can take lanes, so no program runs and nothing is trimmed.
              description: Start one. If some are running, `baton rollout status` says what keeps them out.

  - name: BatonNoGateway, one without watches counts
    interval: 1m
    input_series:
      - {series: 'baton_gateway_watches{job="a", instance="gateway"}', values: 0x29 stale}
      - {series: 'baton_gateway_watches{job="b", instance="gateway"}', values: 0x70}
    alert_rule_test:
      - {alertname: BatonNoGateway, eval_time: 29m, exp_alerts: []}
      - alertname: BatonNoGateway
        eval_time: 33m
        exp_alerts:
          - exp_labels: {severity: critical, job: a}
            exp_annotations:
              summary: No gateway is up, so programs cannot be submitted or watched.
              description: Programs go on running. See the gateways' log.

  - name: BatonProcessDown, only Baton's processes
    interval: 1m
    input_series:
      - {series: 'baton_gateway_watches{job="a", instance="gateway"}', values: 0x70}
      - {series: 'up{job="a", instance="x"}', values: 1x9 0x2 1x16 0x40}
      - {series: 'up{job="other", instance="x"}', values: 0x70}
    alert_rule_test:
      - {alertname: BatonProcessDown, eval_time: 12m, exp_alerts: []}
      - alertname: BatonProcessDown
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: warning, job: a, instance: x}
            exp_annotations:
              summary: x does not answer Prometheus.
              description: See its pod's events and log, and check that Prometheus may reach its port.

  - name: BatonProcessRestarting, twice is not enough, and only Baton's processes
    interval: 1m
    input_series:
      - {series: 'baton_gateway_watches{job="a", instance="gateway"}', values: 0x70}
      - {series: 'process_start_time_seconds{job="a", instance="x"}', values: 1x19 2x4 3x4 4x40}
      - {series: 'process_start_time_seconds{job="other", instance="x"}', values: 0+1x70}
    alert_rule_test:
      - {alertname: BatonProcessRestarting, eval_time: 29m, exp_alerts: []}
      - alertname: BatonProcessRestarting
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, job: a, instance: x}
            exp_annotations:
              summary: x has restarted 3 times in 30 minutes.
              description: See its previous log, and whether it ran out of memory.

  - name: BatonNatsUnreachable, an election is not enough
    interval: 1m
    input_series:
      - {series: 'baton_survey_age_seconds{job="a", instance="x"}', values: 20x29 120x40}
      - {series: 'baton_survey_age_seconds{job="b", instance="x"}', values: 20x70}
    alert_rule_test:
      - {alertname: BatonNatsUnreachable, eval_time: 29m, exp_alerts: []}
      - alertname: BatonNatsUnreachable
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: critical, job: a, instance: x}
            exp_annotations:
              summary: x has had no answer from JetStream for 2m 0s.
              description: Check that a majority of the NATS servers is up, and that the executor can reach them.

  - name: BatonCommitsFailing, a single failure is not enough
    interval: 1m
    input_series:
      - {series: 'baton_commit_failures_total{job="a", instance="x"}', values: 0x22 1x6 2+5x40}
      - {series: 'baton_commit_failures_total{job="b", instance="x"}', values: 7x70}
    alert_rule_test:
      - {alertname: BatonCommitsFailing, eval_time: 28m, exp_alerts: []}
      - alertname: BatonCommitsFailing
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: critical, job: a, instance: x}
            exp_annotations:
              summary: NATS keeps refusing or missing the commits of x.
              description: They are retried, and nothing is lost. Check that NATS has disk space and a leader.

  - name: BatonCallsFailing, users' mistakes and ended watches do not count, and a busy fleet hides no other
    interval: 1m
    input_series:
      - {series: 'baton_gateway_calls_total{job="a", code="INVALID_ARGUMENT"}', values: 0+90x70}
      - {series: 'baton_gateway_calls_total{job="a", code="UNAVAILABLE"}', values: 0x29 10+10x40}
      - {series: 'baton_gateway_calls_total{job="a", method="Watch", code="UNAVAILABLE"}', values: 0+50x70}
      - {series: 'baton_gateway_calls_total{job="b", code="OK"}', values: 0+10000x70}
    alert_rule_test:
      - {alertname: BatonCallsFailing, eval_time: 29m, exp_alerts: []}
      - alertname: BatonCallsFailing
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: critical, job: a}
            exp_annotations:
              summary: The gateways fail 10% of calls.
              description: Check NATS, and see the gateways' log.

  - name: BatonControllerFailing, a short outage is not enough
    interval: 1m
    input_series:
      - {series: 'baton_controller_failures_total{job="a", instance="x"}', values: 0x9 3+3x4 15x14 18+3x40}
      - {series: 'baton_controller_failures_total{job="b", instance="x"}', values: 7x70}
    alert_rule_test:
      - {alertname: BatonControllerFailing, eval_time: 21m, exp_alerts: []}
      - alertname: BatonControllerFailing
        eval_time: 42m
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: The controller keeps failing, so Program resources and cordons may have no effect.
              description: Programs and hand-overs go on. Its log says whether Kubernetes or a gateway is failing it.

  - name: BatonLanesWithoutOwner, a failover is not enough, and two executors' views are not added
    interval: 1m
    input_series:
      - {series: 'baton_unowned_lanes{job="a", instance="x"}', values: 0x9 8 0x18 3x40}
      - {series: 'baton_unowned_lanes{job="a", instance="y"}', values: 0x29 3x40}
      - {series: 'baton_unowned_lanes{job="b", instance="x"}', values: 0x70}
    alert_rule_test:
      - {alertname: BatonLanesWithoutOwner, eval_time: 10m, exp_alerts: []}
      - alertname: BatonLanesWithoutOwner
        eval_time: 33m
        exp_alerts:
          - exp_labels: {severity: critical, job: a}
            exp_annotations:
              summary: No executor runs the programs of 3 lanes.
              description: Their ticks wait in the feed. See `baton rollout status`.

  - name: BatonLaneCannotBeLoaded, after 2 minutes
    interval: 1m
    input_series:
      - {series: 'baton_unloadable_lanes{job="a", instance="x"}', values: 0x29 2x40}
      - {series: 'baton_unloadable_lanes{job="b", instance="x"}', values: 0x70}
    alert_rule_test:
      - {alertname: BatonLaneCannotBeLoaded, eval_time: 31m, exp_alerts: []}
      - alertname: BatonLaneCannotBeLoaded
        eval_time: 33m
        exp_alerts:
          - exp_labels: {severity: critical, job: a, instance: x}
            exp_annotations:
              summary: x cannot load 2 lanes.
              description: Their programs may not be running. The executor's log gives the reason.

  - name: BatonRepeatedFailovers, one in each fleet is not enough
    interval: 1m
    input_series:
      - {series: 'baton_claims_total{job="a", instance="x"}', values: 0x4 8x24 16+1x40}
      - {series: 'baton_claims_total{job="b", instance="x"}', values: 0x12 8x57}
      - {series: 'baton_claims_total{job="c", instance="x"}', values: 0x20 8x49}
    alert_rule_test:
      - {alertname: BatonRepeatedFailovers, eval_time: 28m, exp_alerts: []}
      - alertname: BatonRepeatedFailovers
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: Lanes keep being claimed, with no hand-over.
              description: An executor keeps dying, freezing or losing NATS.

  - name: BatonHandoverSlow, from the first scrape of a new executor
    interval: 1m
    input_series:
      - {series: 'baton_handover_longest_pause_seconds{job="a", instance="x"}', values: 0.2x70}
      - {series: 'baton_handover_longest_pause_seconds{job="a", instance="y"}', values: _x30 3 3 0}
      - {series: 'baton_handover_longest_pause_seconds{job="b", instance="x"}', values: 0.2x70}
    alert_rule_test:
      - {alertname: BatonHandoverSlow, eval_time: 29m, exp_alerts: []}
      - alertname: BatonHandoverSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: A hand-over paused a lane for 3s.
              description: Nothing is lost. Check the disks of NATS, the executors' CPU and the clocks.

  - name: BatonReleaseHeldBack, by name
    interval: 1m
    input_series:
      - {series: 'baton_executor_state{job="a", instance="x", state="held_back", baton_release="v2"}', values: 0x29 1x40}
      - {series: 'baton_executor_state{job="a", instance="y", state="held_back", baton_release="v1"}', values: 0x70}
      - {series: 'baton_executor_state{job="b", instance="x", state="held_back", baton_release="v2"}', values: 0x70}
    alert_rule_test:
      - {alertname: BatonReleaseHeldBack, eval_time: 29m, exp_alerts: []}
      - alertname: BatonReleaseHeldBack
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: warning, job: a, baton_release: v2}
            exp_annotations:
              summary: Release v2 computes differently or does not fit the fleet, and takes no lanes.
              description: See `baton rollout status`. Roll back, or let the change through with `baton rollout accept`.

  - name: BatonRehearsalNotPassed, waiting for NATS and rehearsing are timed together
    interval: 1m
    input_series:
      - {series: 'baton_executor_state{job="a", instance="x", state="starting"}', values: 1x5 0x20}
      - {series: 'baton_executor_state{job="a", instance="x", state="rehearsing"}', values: 0x5 1x20}
      - {series: 'baton_executor_state{job="b", instance="x", state="rehearsing"}', values: 1x3 0x20}
    alert_rule_test:
      - {alertname: BatonRehearsalNotPassed, eval_time: 9m, exp_alerts: []}
      - alertname: BatonRehearsalNotPassed
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: a, instance: x}
            exp_annotations:
              summary: x is still starting or rehearsing, and takes no lanes.
              description: Its /readyz says what it is waiting for.

  - name: BatonRolloutStalled, two fleets may differ in their releases
    interval: 1m
    input_series:
      - {series: 'baton_lanes{job="a", instance="x", baton_release="v1"}', values: 8x70}
      - {series: 'baton_lanes{job="a", instance="y", baton_release="v1"}', values: 8x70}
      - {series: 'baton_lanes{job="a", instance="z", baton_release="v2"}', values: _x30 0x40}
      - {series: 'baton_lanes{job="b", instance="x", baton_release="v3"}', values: 16x70}
    alert_rule_test:
      - {alertname: BatonRolloutStalled, eval_time: 55m, exp_alerts: []}
      - alertname: BatonRolloutStalled
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: Executors of 2 releases have been running side by side for 30 minutes.
              description: See `baton rollout status`, and look for pods that cannot start.

  - name: BatonHighLatency, a busy fleet hides no other
    interval: 1m
    input_series:
      - {series: 'baton_cycle_latency_seconds_bucket{job="a", le="0.5"}', values: 0+100x29 2900x40}
      - {series: 'baton_cycle_latency_seconds_bucket{job="a", le="1.0"}', values: 0+100x70}
      - {series: 'baton_cycle_latency_seconds_bucket{job="a", le="+Inf"}', values: 0+100x70}
      - {series: 'baton_cycle_latency_seconds_bucket{job="b", le="0.5"}', values: 0+100000x70}
      - {series: 'baton_cycle_latency_seconds_bucket{job="b", le="1.0"}', values: 0+100000x70}
      - {series: 'baton_cycle_latency_seconds_bucket{job="b", le="+Inf"}', values: 0+100000x70}
    alert_rule_test:
      - {alertname: BatonHighLatency, eval_time: 29m, exp_alerts: []}
      - alertname: BatonHighLatency
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: One cycle in a hundred ends over 995ms after its tick.
              description: Add executors if they are busy. If not, check the disks of NATS.

  - name: BatonFallingBehind, 20 s is not enough
    interval: 1m
    input_series:
      - {series: 'baton_feed_lag_seconds{job="a", instance="x"}', values: 20x29 90x40}
      - {series: 'baton_feed_lag_seconds{job="b", instance="x"}', values: 20x70}
    alert_rule_test:
      - {alertname: BatonFallingBehind, eval_time: 29m, exp_alerts: []}
      - alertname: BatonFallingBehind
        eval_time: 36m
        exp_alerts:
          - exp_labels: {severity: warning, job: a, instance: x}
            exp_annotations:
              summary: x is 1m 30s behind the feed.
              description: Nothing is lost, but outputs are late. Add executors, and check that NATS has disk space.

  - name: BatonExecutorSaturated, only an executor with lanes, in its own fleet
    interval: 1m
    input_series:
      - {series: 'process_cpu_seconds_total{job="a", instance="x"}', values: 0+30x29 900+54x40}
      - {series: 'baton_lanes{job="a", instance="x"}', values: 8x70}
      - {series: 'process_cpu_seconds_total{job="b", instance="x"}', values: 0+60x70}
      - {series: 'baton_lanes{job="b", instance="x"}', values: 0x70}
    alert_rule_test:
      - {alertname: BatonExecutorSaturated, eval_time: 29m, exp_alerts: []}
      - alertname: BatonExecutorSaturated
        eval_time: 55m
        exp_alerts:
          - exp_labels: {severity: warning, job: a, instance: x}
            exp_annotations:
              summary: x uses 90% of the one core that it can use.
              description: Add executors, or mend the slowest programs.

  - name: BatonProgramsHalted, once for the fleet
    interval: 1m
    input_series:
      - {series: 'baton_halted_programs{job="a", instance="x"}', values: 0x29 2x40}
      - {series: 'baton_halted_programs{job="a", instance="y"}', values: 0x29 1x40}
      - {series: 'baton_halted_programs{job="b", instance="x"}', values: 0x70}
    alert_rule_test:
      - {alertname: BatonProgramsHalted, eval_time: 29m, exp_alerts: []}
      - alertname: BatonProgramsHalted
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: A fault has stopped 3 programs.
              description: They are `failed` in `baton ls`, and `baton status NAME` gives the reason.

  - name: BatonTicksAboutToBeLost, once for the fleet
    interval: 1m
    input_series:
      - {series: 'baton_programs_near_loss{job="a", instance="x"}', values: 0x29 2x40}
      - {series: 'baton_programs_near_loss{job="a", instance="y"}', values: 0x29 1x40}
      - {series: 'baton_programs_near_loss{job="b", instance="x"}', values: 0x70}
    alert_rule_test:
      - {alertname: BatonTicksAboutToBeLost, eval_time: 29m, exp_alerts: []}
      - alertname: BatonTicksAboutToBeLost
        eval_time: 32m
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: The unread ticks of 3 programs are near a bound of the feed.
              description: Resume or remove them, or raise the bounds with `baton retention`. The executors' log names them.

  - name: BatonTicksGone, at once
    interval: 1m
    input_series:
      - {series: 'baton_programs_past_loss{job="a", instance="x"}', values: 0x29 2x40}
      - {series: 'baton_programs_past_loss{job="a", instance="y"}', values: 0x29 1x40}
      - {series: 'baton_programs_past_loss{job="b", instance="x"}', values: 0x70}
    alert_rule_test:
      - {alertname: BatonTicksGone, eval_time: 29m, exp_alerts: []}
      - alertname: BatonTicksGone
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: critical, job: a}
            exp_annotations:
              summary: Ticks that 3 programs have not read are gone from the feed.
              description: Once resumed, they go on with the oldest tick that is left. The executors' log names them.

  - name: BatonMessagesLost, an old loss that moves with its lane is no news, and another fleet's hides nothing
    interval: 1m
    input_series:
      - {series: 'baton_lost_messages{job="a", instance="x"}', values: 5x20 0x49}
      - {series: 'baton_lost_messages{job="a", instance="y"}', values: 0x19 5x19 7x30}
      - {series: 'baton_lost_messages{job="b", instance="x"}', values: 900x29 0x40}
    alert_rule_test:
      - {alertname: BatonMessagesLost, eval_time: 20m, exp_alerts: []}
      - alertname: BatonMessagesLost
        eval_time: 43m
        exp_alerts:
          - exp_labels: {severity: critical, job: a}
            exp_annotations:
              summary: Programs have gone on past a gap in the feed.
              description: Their outputs may differ from what every tick would have given. See `baton status NAME`.

  - name: BatonFeedHeldPastItsBound, after 10 minutes
    interval: 1m
    input_series:
      - {series: 'baton_lanes_holding_feed{job="a", instance="x"}', values: 0x29 2x40}
      - {series: 'baton_lanes_holding_feed{job="b", instance="x"}', values: 0x70}
    alert_rule_test:
      - {alertname: BatonFeedHeldPastItsBound, eval_time: 39m, exp_alerts: []}
      - alertname: BatonFeedHeldPastItsBound
        eval_time: 41m
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: The feed is growing past its bound, as 2 lanes have yet to read it.
              description: Add executors or disk, or remove the programs that `baton ls` shows to be far behind.

  - name: BatonDeliveryStalled, once an output has waited a quarter of an hour
    interval: 1m
    input_series:
      - {series: 'baton_delivery_lag_seconds{job="a", instance="x"}', values: 0+60x30}
      - {series: 'baton_delivery_lag_seconds{job="b", instance="x"}', values: 60x30}
    alert_rule_test:
      - {alertname: BatonDeliveryStalled, eval_time: 15m, exp_alerts: []}
      - alertname: BatonDeliveryStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: An output has waited 20m 0s to be delivered.
              description: The executors' log names the program, and `baton status NAME` gives the last failure.

  - name: BatonDeadLetters, until they are retried or dropped
    interval: 1m
    input_series:
      - {series: 'baton_dead_letters{job="a", instance="x"}', values: 2x9 0x9}
      - {series: 'baton_dead_letters{job="a", instance="y"}', values: 1x9 0x9}
    alert_rule_test:
      - alertname: BatonDeadLetters
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: Delivery of 3 outputs has been given up.
              description: See `baton dead-letters ls`, and retry or drop them.
      - {alertname: BatonDeadLetters, eval_time: 11m, exp_alerts: []}

  - name: BatonDeliveriesLost, for an hour, and for no other outcome
    interval: 1m
    input_series:
      - {series: 'baton_deliveries_total{job="a", instance="x", outcome="lost"}', values: 0x9 4x70}
      - {series: 'baton_deliveries_total{job="b", instance="x", outcome="dead"}', values: 0+1x80}
    alert_rule_test:
      - alertname: BatonDeliveriesLost
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: critical, job: a}
            exp_annotations:
              summary: Outputs were removed before they had been delivered.
              description: The executors' log names the program, and `baton status NAME` counts them.
      - {alertname: BatonDeliveriesLost, eval_time: 75m, exp_alerts: []}

  - name: BatonSourcesFailing, after 15 minutes, though the lane has moved
    interval: 1m
    input_series:
      - {series: 'baton_failing_sources{job="a", instance="x"}', values: 2x9 0x20}
      - {series: 'baton_failing_sources{job="a", instance="y"}', values: 0x9 2x20}
      - {series: 'baton_failing_sources{job="b", instance="x"}', values: 1x9 0x20}
    alert_rule_test:
      - {alertname: BatonSourcesFailing, eval_time: 14m, exp_alerts: []}
      - alertname: BatonSourcesFailing
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: a}
            exp_annotations:
              summary: Programs get no ticks from 2 of their sources.
              description: The executors' log names each program, and `baton status NAME` gives the cause.
