# Signals when momentum turns up after a sell-off: a close under the lower band, with a weak RSI.
name: oversold
nodes:
  close: {type: feed, subject: prices.acme, field: close}
  strength: {type: rsi, x: $close, n: 14}
  bands: {type: bollinger, x: $close, n: 20, k: 2}
  momentum: {type: macd, x: $close}
  turn: {type: cross, a: $momentum, b: $momentum.signal}
  sell_off: {type: expr, expr: "close < bands.lower and strength < 35"}
  # A sell-off counts until the signal is given, or the price has reached the upper band without one.
  over: {type: expr, expr: "turn.up or close > bands.upper"}
  armed: {type: latch, set: $sell_off, reset: $over}
  was_armed: {type: lag, x: $armed}
  buy: {type: expr, expr: "was_armed and turn.up"}
  signal: {type: output, x: {price: $close, rsi: $strength, target: $bands.upper}, when: $buy}
