# Runs each room's extractor fan while its air is damp. For Zigbee2MQTT devices named like bathroom/climate and
# bathroom/fan: a new room needs no edit. Put in your broker, name it in BATON_EGRESS_ALLOW, and run
# `baton secret set mqtt`.
name: extractor-fans
each: room
nodes:
  humidity:
    type: mqtt_in
    broker: &broker mqtt://broker.invalid
    username: baton
    password: "{secret.mqtt}"
    topic: zigbee2mqtt/{room}/climate
    field: humidity
    max_age: 2h  # a sensor with a flat battery must not leave the fan running
  damp: {type: expr, expr: "not humidity.stale and humidity > 70"}
  dry: {type: expr, expr: "humidity.stale or humidity < 60"}
  mould: {type: alert, warn: $damp, warn_clear: $dry, clear_for: 5m}
  state: {type: expr, expr: "'OFF' if mould.level == 'ok' else 'ON'"}
  switched: {type: changed, x: $state}
  fan:
    type: mqtt_out
    x: {state: $state}
    when: $switched
    broker: *broker
    username: baton
    password: "{secret.mqtt}"
    topic: zigbee2mqtt/{key}/fan/set
