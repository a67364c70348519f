"""Why a past cannot be shown. Each message is meant for a person."""


class HistoryError(Exception):
    """The past is there, but cannot be run again here."""


class NoSuchCycleError(HistoryError):
    """It has not run, or not for that key or by that time."""


class NotRetainedError(NoSuchCycleError):
    """The feed no longer holds what it would take."""
