"""Lets a command that owns processes clean up, however it is asked to stop."""

import signal


def interrupt_once() -> None:
    """Make SIGINT, SIGTERM and SIGHUP raise KeyboardInterrupt; later ones must not cut the clean-up short."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)

    def interrupt(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, interrupt)
