patches:
  lerp:
    doc: Mixes two values. It works on any type that has `+`, `-`, `*` and `one()`.
    inputs:
      a: {doc: The value when `t` is 0.}
      b: {doc: The value when `t` is 1.}
      t: {doc: How far from `a` towards `b`.}
    nodes:
      mix: {type: expr, expr: "a * (one(t) - t) + b * t"}
    outputs:
      value: {from: $mix, doc: The mix.}
    example: |
      nodes:
        it: {type: lerp, a: $x, b: $y, t: 0.25}

  clamp:
    doc: Keeps a value within bounds. It works on any type that has `min()` and `max()`.
    inputs:
      x: {doc: The value.}
      low: {default: 0, doc: The least result.}
      high: {default: 1, doc: The greatest result.}
    nodes:
      bounded: {type: expr, expr: "min(max(x, low), high)"}
    outputs:
      value: {from: $bounded, doc: "`x`, or the bound that it is past."}
    example: |
      nodes:
        it: {type: clamp, x: $x, low: 0, high: 100}

  scale:
    doc: Maps one range onto another in a straight line, which goes on past their ends.
    inputs:
      x: {doc: The value.}
      low: {doc: The `x` that gives `to_low`.}
      high: {doc: The `x` that gives `to_high`. It is an error if this equals `low`.}
      to_low: {default: 0, doc: The result at `low`.}
      to_high: {default: 1, doc: The result at `high`.}
    nodes:
      part: {type: expr, expr: "(x - low) / (high - low)"}
      scaled: {type: lerp, a: $to_low, b: $to_high, t: $part}
    outputs:
      value: {from: $scaled, doc: The scaled value.}
    example: |
      nodes:
        it: {type: scale, x: $x, low: 4, high: 20, to_high: 100}

  deadband:
    doc: Follows a value only once it has moved far enough, and so takes the jitter out of a sensor.
    inputs:
      x: {type: number, doc: The value.}
      width: {type: number, doc: The least move that is followed.}
    nodes:
      before: {type: delay, x: $kept, initial: $x}
      kept: {type: expr, expr: "x if abs(x - before) >= width else before"}
    outputs:
      value: {from: $kept, doc: The last `x` that was at least `width` from the one kept before it.}
    example: |
      nodes:
        it: {type: deadband, x: $x, width: 0.5}
