# Signals when the price breaks out above its recent range, in a rising market.
name: breakout
nodes:
  price: {type: feed, subject: prices.acme}
  fast: {type: rolling, x: $price, n: 20}
  slow: {type: rolling, x: $price, n: 50}
  buy: {type: expr, expr: "fast.mean > slow.mean and (price - fast.mean) / fast.stdev > 1.0"}
  signal: {type: output, x: $price, when: $buy}
