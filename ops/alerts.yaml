# Prometheus alert rules for a fleet. Scrape each executor's /metrics, and name this file in `rule_files`.
groups:
  - name: baton
    rules:
      - alert: BatonNoExecutor
        expr: absent(baton_rehearsal_passed == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No executor can take lanes, so no program runs and nothing is trimmed.
          description: Start one. If some are running, `baton rollout status` says what keeps them out.

      - alert: BatonTicksAboutToBeLost
        expr: baton_programs_near_loss > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The unread ticks of {{ $value }} programs are near a bound of the feed.
          description: Resume or remove them, or raise the bounds with `baton retention`. The executor's log names them.

      - alert: BatonTicksGone
        expr: baton_programs_past_loss > 0
        labels: {severity: critical}
        annotations:
          summary: Ticks that {{ $value }} programs have not read are gone from the feed.
          description: Once resumed, they go on with the oldest tick that is left. The executor's log names them.

      - alert: BatonMessagesLost
        expr: sum(baton_lost_messages) > max_over_time(sum(baton_lost_messages)[1h:1m] offset 10m)
        labels: {severity: critical}
        annotations:
          summary: Programs have gone on past a gap in the feed.
          description: Their outputs may differ from what every tick would have given. See `baton status NAME`.

      - alert: BatonFeedHeldPastItsBound
        expr: baton_lanes_holding_feed > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The feed is growing past its bound, as {{ $value }} lanes have yet to read it.
          description: Add executors or disk, or remove the programs that `baton ls` shows to be far behind.

      - alert: BatonFallingBehind
        expr: baton_feed_lag_seconds > 30
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An executor is {{ $value | humanizeDuration }} behind the feed.
          description: Nothing is lost, but outputs are late. Add executors, and check that NATS has disk space.

      - alert: BatonProgramsHalted
        expr: baton_halted_programs > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A fault has stopped {{ $value }} programs.
          description: They are `failed` in `baton ls`, and `baton status NAME` gives the reason.

      - alert: BatonLaneCannotBeLoaded
        expr: baton_unloadable_lanes > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: An executor cannot load {{ $value }} lanes.
          description: Their programs may not be running. The executor's log gives the reason.

      - alert: BatonRehearsalNotPassed
        expr: baton_rehearsal_passed == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: An executor has not passed its rehearsal, and takes no lanes.
          description: See `baton rollout status`. Roll back, or let the change through with `baton rollout accept`.

      - alert: BatonCommitsFailing
        expr: rate(baton_commit_failures_total[1m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: NATS keeps refusing or missing an executor's commits.
          description: They are retried, and nothing is lost. Check that NATS has disk space and a leader.
