# The demo runs these programs on each of its feeds. What stands in %%(...)s comes from the feed's own data.

# Emits every tick's number with a running count, so that a lost or doubled tick shows.
name: ledger-%(feed)s
clock: data
nodes:
  number: {type: feed, subject: %(subject)s, field: number, of: int}
  before: {type: delay, x: $count, initial: 0}
  count: {type: expr, expr: "before + (1 if number.ticked else 0)"}
  tick: {type: output, x: {number: $number, count: $count}}
---
# Windows: tells when the short mean crosses the long one.
name: trend-%(feed)s
clock: data
nodes:
  x: {type: feed, subject: %(subject)s}
  fast: {type: rolling, x: $x, n: 10}
  slow: {type: rolling, x: $x, n: 50}
  recent: {type: rolling, x: $x, over: %(window)s, partial: true}
  smooth: {type: ema, x: $x, n: 30}
  crossing: {type: cross, a: $fast.mean, b: $slow.mean}
  crossed: {type: expr, expr: "crossing.up or crossing.down"}
  turn:
    type: output
    when: $crossed
    x: {up: $crossing.up, stdev: $slow.stdev, median: $recent.median, ema: $smooth}
---
# Latches and timers: an alert that must hold for a while, and one for a feed that falls silent or patchy.
# `coverage` moves whatever the series is, so a slip in `ema` always shows in its state.
name: alarm-%(feed)s
clock: data
nodes:
  x: {type: feed, subject: %(subject)s, max_age: %(silence)s}
  usual: {type: constant, value: %(usual)r}
  high: {type: constant, value: %(high)r}
  extreme: {type: constant, value: %(extreme)r}
  is_usual: {type: expr, expr: "x <= usual"}
  is_high: {type: expr, expr: "x > high"}
  is_extreme: {type: expr, expr: "x > extreme"}
  height: {type: alert, warn: $is_high, crit: $is_extreme, warn_clear: $is_usual, for: %(hold)s}
  probe: {type: feed, subject: %(subject)s, field: left}
  reported: {type: expr, expr: "1 if x.ticked and probe.ticked else 0"}
  coverage: {type: ema, x: $reported, n: 30}
  is_patchy: {type: expr, expr: "coverage < 0.1"}
  quiet: {type: alert, warn: $x.stale, crit: $is_patchy}
  level: {type: output, x: $height}
  silence: {type: output, x: $quiet}
---
# The synchroniser: two probes that report at different rates, compared once both have.
name: probes-%(feed)s
clock: data
trigger: all
nodes:
  left: {type: feed, subject: %(subject)s, field: left, window: 3}
  right: {type: feed, subject: %(subject)s, field: right}
  apart: {type: expr, expr: "mean(left.window) - right"}
  gap: {type: output, x: $apart}
