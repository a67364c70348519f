# The fixture holds these and each kind's example. Their clocks are `data`, so any run gives the same.
name: windows
clock: data
nodes:
  x: {type: feed, subject: a, window: 3}
  last: {type: rolling, x: $x, n: 4}
  recent: {type: rolling, x: $x, over: 25s}
  smooth: {type: ema, x: $x, n: 5}
  passing: {type: cross, a: $x, b: $smooth}
  middle: {type: output, x: [$smooth, $last.mean, $last.median, $recent.sum, $recent.count]}
  spread: {type: output, x: [$last.min, $last.max, $last.stdev, $last.pstdev], when: $passing.up}
  values: {type: output, x: {last: $last, window: $x.window}, when: $passing.down}
---
name: alarms
clock: data
trigger: all
nodes:
  a: {type: feed, subject: a}
  b: {type: feed, subject: b, max_age: 50s}
  limit: {type: constant, value: 6}
  warm: {type: expr, expr: a > limit - 3}
  hot: {type: expr, expr: a + b.last > 2 * limit}
  alarm: {type: alert, warn: $warm, crit: $hot, for: 15s, repeat: 1m}
  moved: {type: changed, x: $alarm.level}
  words: {type: text, text: "{alarm.level} at {a.time}, {b.stale} {b.ticked}"}
  told: {type: output, x: $alarm}
  news: {type: output, x: $words, when: $moved}
---
name: calendar
clock: data
trigger: any
nodes:
  x: {type: feed, subject: b}
  beat: {type: timer, every: 45s, window: 2}
  minute: {type: cron, schedule: "* * * * *", zone: Europe/Berlin, window: 2}
  out: {type: output, x: {x: $x, beats: $beat.window, minutes: $minute.window}}
---
name: paused
clock: data
nodes:
  x: {type: feed, subject: a, of: int}
  before: {type: delay, x: $total, initial: $x}
  total: {type: add, a: $before, b: $x}
  less: {type: sub, a: $x, b: 2}
  twice: {type: mul, a: $x, b: 2}
  ratio: {type: div, a: $twice, b: $less}  # fails now and then
  parity: {type: expr, expr: x % 2}
  branch: {type: switch, x: [$x], case: $parity, cases: 2}
  joined: {type: select, from: [$branch.out1, $branch.out0]}
  large: {type: expr, expr: x > 7}
  rare: {type: gate, x: $x, when: $large}
  kept: {type: hold, x: $rare}
  safe: {type: default, x: $ratio, else: 0}
  out: {type: output, x: {total: $total, joined: $joined, kept: $kept, safe: $safe}}
---
name: halted
clock: data
nodes:
  x: {type: feed, subject: a}
  smooth: {type: ema, x: $x, n: 13, partial: true}
  out: {type: output, x: $smooth}
---
name: keyed
clock: data
trigger: any
each: {field: word, expire: 50s}
nodes:
  x: {type: feed, subject: a, max_age: 30s}
  limit: {type: feed, subject: b, shared: true, passive: true, initial: 3}
  smooth: {type: ema, x: $x, n: 3, partial: true}
  last: {type: rolling, x: $x, n: 3, partial: true}
  high: {type: expr, expr: x > limit}
  alarm: {type: alert, warn: $high, for: 10s}
  out: {type: output, x: [$smooth, $last.sum]}
  told: {type: output, x: $alarm}
---
name: staged
clock: data
nodes:
  x: {type: feed, subject: a, stage: first}
  last: {type: rolling, x: $x, n: 3, partial: true, stage: first}
  early: {type: output, x: $last.max, stage: first}
  smooth: {type: ema, x: $last.mean, n: 6, partial: true, stage: second}
  passing: {type: cross, a: $x, b: $smooth, stage: third}
  out: {type: output, x: {smooth: $smooth, up: $passing.up}, stage: third}
---
name: keyed-stages
clock: data
each: word
nodes:
  x: {type: feed, subject: a, stage: first}
  smooth: {type: ema, x: $x, n: 6, partial: true, stage: second}
  out: {type: output, x: $smooth, stage: second}
---
name: composed
clock: data
params:
  source: {type: text, default: a}
  weight: {type: number, default: 0.25}
patches:
  trend:
    inputs: {x: number, n: {type: int, default: 3}}
    nodes:
      smooth: {type: ema, x: $x, n: $n, partial: true}
    outputs: {value: $smooth}
  blend:
    inputs: [x]
    nodes:
      fast: {type: trend, x: $x}
      slow: {type: trend, x: $x, n: 8}
      mix: {type: lerp, a: $fast, b: $slow, t: $weight}
    outputs: {value: $mix}
nodes:
  x: {type: feed, subject: "${source}"}
  both: {type: blend, x: $x}
  out: {type: output, x: $both}
