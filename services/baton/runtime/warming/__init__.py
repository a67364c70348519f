"""Warm-up: what an edit's new nodes need of history, and how what they learn from it joins the live state."""

from baton.runtime.warming.plan import WarmUpPlan, plan_warm_up

__all__ = ["WarmUpPlan", "plan_warm_up"]
