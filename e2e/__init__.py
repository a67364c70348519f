"""The chart on a real cluster, through releases and faults under load: `make e2e`."""
