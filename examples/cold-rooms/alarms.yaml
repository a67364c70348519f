# A library: other programs in this folder can import it too.
types:
  range: {low: number, high: number}

patches:
  outside:
    doc: Whether a value is outside a range, or within `margin` of its ends.
    inputs: {x: number, range: range, margin: {type: number, default: 0}}
    nodes:
      past: {type: expr, expr: "x < range.low + margin or x > range.high - margin"}
    outputs: {value: $past}

  range_alarm:
    doc: One notice when a sensor stays out of its range or falls silent, and one when all is well again.
    inputs:
      label: text
      subject: text
      range: range
      for: duration
      silence: {type: duration, default: 15m}
    nodes:
      sensor: {type: feed, subject: $subject, max_age: $silence}
      bad: {type: expr, expr: "outside(sensor.last, range)"}
      good: {type: expr, expr: "not outside(sensor.last, range, 0.5)"}
      out_of_range: {type: alert, crit: $bad, crit_clear: $good, for: $for}
      silent: {type: alert, warn: $sensor.stale}
      words: {type: text, text: "{label} is at {sensor.last:.1f}, and should be from {range.low:g} to {range.high:g}"}
      event: {type: select, from: [$out_of_range, $silent]}
      due: {type: expr, expr: "event == event"}  # the pulses are absent in between
    outputs:
      due: $due
      notice: {range: $out_of_range.level, sensor: $silent.level, text: $words}
