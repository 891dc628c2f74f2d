"""The process-pause fault, as Chaos Toolkit actions."""

import os
import signal
import time


def freeze(pid: int) -> None:
    os.kill(pid, signal.SIGSTOP)


def hold(seconds: float) -> None:
    time.sleep(seconds)


def thaw(pid: int) -> None:
    os.kill(pid, signal.SIGCONT)
