# Its addresses are secrets. In the fixture they are on 127.0.0.2, which no fleet that goes on from it may reach.
name: connected
clock: data
trigger: any
nodes:
  x: {type: feed, subject: b}
  polled: {type: poll, url: "{secret.source}", every: 36500d}
  heard: {type: mqtt_in, broker: "{secret.broker}", topic: "rooms/{room}"}
  hook:
    type: webhook
    x: {x: $x, polled: $polled, heard: $heard}
    url: "{secret.receiver}"
    headers: {Authorization: "Bearer {secret.token}"}
