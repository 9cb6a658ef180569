"""Waiting for something to happen, without assuming how fast the machine is."""

import time


def eventually(probe, what=None, *, timeout=90):
    """Call `probe` until it returns something true, and return that."""
    deadline, pause = time.monotonic() + timeout, 0.02
    while not (answer := probe()):
        if time.monotonic() > deadline:
            code = getattr(probe, "__code__", None)
            what = what or (f"the condition at {code.co_filename}:{code.co_firstlineno}" if code else repr(probe))
            raise TimeoutError(f"waited {timeout} s for {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return answer
