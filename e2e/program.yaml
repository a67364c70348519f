apiVersion: baton.dev/v1alpha1
kind: Program
metadata: {name: first}
spec:
  source: |
    name: first
    nodes:
      reading: {type: feed, subject: first.readings}
      echo: {type: output, x: $reading}
