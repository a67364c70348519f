"""When an output that did not get through is tried again, and when it is given up."""

import hashlib
import random
from typing import Final

import msgspec

from baton.delivery.sinks import RetryError, SendError
from baton.graph.kinds import Settings
from baton.graph.times import NEVER, SECOND
from baton.protocol.deliveries import Failure, Letter

FIRST_WAIT_SECONDS: Final = 0.25
LONGEST_WAIT_SECONDS: Final = 60.0
LONGEST_RETRY_AFTER_SECONDS: Final = 24 * 60 * 60
_CAUSE_LENGTH: Final = 500


def failure_of(
    letter: Letter, error: SendError, before: Failure | None, settings: Settings, now: int
) -> Failure:
    """It is open if the letter is to be tried again."""
    digest = digest_of(settings)
    tries = before.tries + 1 if before and before.is_open and before.settings == digest else 1
    cause = (f"{error}: {error.said}" if error.said else str(error))[:_CAUSE_LENGTH]
    if not isinstance(error, RetryError):
        return Failure(letter.seq, cause, now, tries, is_open=False)
    limit = NEVER if settings["retry_for"] is None else letter.since + settings["retry_for"]
    asked = now + int(min(error.not_before_seconds or 0, LONGEST_RETRY_AFTER_SECONDS) * SECOND)
    not_before = max(min(now + wait_after(tries), limit), asked)
    return Failure(letter.seq, cause, now, tries, now < limit, not_before, digest)


def wait_after(tries: int) -> int:
    """Up to a quarter shorter by chance, so that routes which failed together fall out of step."""
    seconds = min(FIRST_WAIT_SECONDS * 2 ** min(tries - 1, 20), LONGEST_WAIT_SECONDS)
    return int(seconds * random.uniform(0.75, 1) * SECOND)


def seconds_to_wait(failure: Failure | None, settings: Settings, now: int) -> float:
    if failure and failure.not_before > now and failure.settings == digest_of(settings):
        return (failure.not_before - now) / SECOND
    return 0.0


def digest_of(settings: Settings) -> str:
    return hashlib.sha256(msgspec.json.encode(dict(settings), order="sorted")).hexdigest()[:16]
