apiVersion: v2
name: baton
description: Dataflow programs that keep running, tick for tick, through every release
type: application
version: 0.1.0
appVersion: 0.1.0.dev0
kubeVersion: ">=1.30.0-0"  # for the `sleep` hook
