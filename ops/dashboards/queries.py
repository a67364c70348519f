"""Pieces of PromQL. Each selects only the fleet that the dashboard's variables name."""

RELEASE = "baton_release"
BY_RELEASE = "{{baton_release}}"  # in a legend


def series(metric: str, *matchers: str) -> str:
    return metric + "{" + ", ".join(['namespace=~"$namespace"', 'job="$fleet"', *matchers]) + "}"


def total(expression: str, *by: str) -> str:
    return f"sum by ({', '.join(by)}) ({expression})" if by else f"sum({expression})"


def rate(metric: str, *matchers: str) -> str:
    return f"rate({series(metric, *matchers)}[$__rate_interval])"


def percentile(percent: float, histogram: str, *by: str) -> str:
    return f"histogram_quantile({percent / 100:g}, {total(rate(f'{histogram}_bucket'), 'le', *by)})"


def peak(metric: str, over: str = "$__interval") -> str:
    """So that a spike between two points of a long range shows."""
    return f"max_over_time({series(metric)}[{over}])"


def events(counter: str, *matchers: str, over: str = "$__interval") -> str:
    """How much a counter rose, in whole events.

    `increase` misses all that came before a series' first scrape, and a new executor gets its lanes in its
    first seconds. Here a series that is new, or was reset, counts from zero.
    """
    selector = series(counter, *matchers)
    now = f"last_over_time({selector}[{over}])"
    return f"({now} - last_over_time({selector}[1h] offset {over}) >= 0) or {now}"
