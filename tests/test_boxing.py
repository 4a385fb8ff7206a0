import signal
import subprocess
import sys

import pytest

INTERRUPTED = """
import signal
import numpy as np
import mmlvision as mv

rng = np.random.default_rng(0)
y, x = np.mgrid[:300, :300]
picture = np.uint8(rng.normal(100 + 80 * (np.hypot(x % 50 - 25, y % 50 - 25) < 15), 3))
signal.signal(signal.SIGALRM, signal.default_int_handler)
mv.detect(picture)
for delay in rng.uniform(1e-4, 5e-3, 100):
    try:
        signal.setitimer(signal.ITIMER_REAL, delay)
        for _ in range(1000):
            mv.detect(picture)
    except KeyboardInterrupt:
        pass
print(len(mv.detect(picture).circles))
"""


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="there is no timer to interrupt with")
def test_an_interrupt_is_raised_as_one_and_the_next_call_works():
    run = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True, check=False)
    assert (run.returncode, run.stdout) == (0, "36\n"), run.stderr
