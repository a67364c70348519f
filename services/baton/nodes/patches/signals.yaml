patches:
  bollinger:
    doc: Bollinger bands, at `k` population deviations around a moving mean. All ports are absent until the `n`th value.
    inputs:
      x: {doc: The series.}
      n: {type: int, default: 20, doc: How many values the mean is of.}
      k: {type: number, default: 2, doc: How many deviations each band lies from it.}
    nodes:
      recent: {type: rolling, x: $x, n: $n}
      above: {type: expr, expr: "recent.mean + k * recent.pstdev"}
      below: {type: expr, expr: "recent.mean - k * recent.pstdev"}
    outputs:
      middle: {from: $recent.mean, doc: The mean.}
      upper: {from: $above, doc: The upper band.}
      lower: {from: $below, doc: The lower band.}
    example: |
      nodes:
        it: {type: bollinger, x: $x, n: 20, k: 2}

  macd:
    doc: >-
      Moving average convergence and divergence. Its averages are those of `ema`, and of pandas with `adjust=False`.
      TA-Lib starts its own from a plain mean, so the two differ at first and agree once that start has faded.
    inputs:
      x: {doc: The series.}
      fast: {type: int, default: 12, doc: The span of the fast average.}
      slow: {type: int, default: 26, doc: The span of the slow one.}
      signal: {type: int, default: 9, doc: The span of the average of their difference.}
    nodes:
      quick: {type: ema, x: $x, n: $fast}
      steady: {type: ema, x: $x, n: $slow}
      line: {type: sub, a: $quick, b: $steady}
      smooth: {type: ema, x: $line, n: $signal}
      gap: {type: sub, a: $line, b: $smooth}
    outputs:
      value: {from: $line, doc: The fast average less the slow; absent until the `slow`th value.}
      signal: {from: $smooth, doc: The average of `value`.}
      histogram: {from: $gap, doc: "`value` less `signal`."}
    example: |
      nodes:
        it: {type: macd, x: $x, fast: 5, slow: 10, signal: 4}
