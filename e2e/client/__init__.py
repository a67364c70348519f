"""The load, and the check of its results. It runs in a pod, so that it goes through the Services."""
