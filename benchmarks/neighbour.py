"""`neighbour.py SEED COMMAND...` keeps one core busy, on and off, while the command runs."""

import random
import subprocess
import sys
import time

SPELL_S = (0.2, 2.0)

spells = random.Random(int(sys.argv[1]))
with subprocess.Popen(sys.argv[2:]) as process:
    while process.poll() is None:
        end_s = time.monotonic() + spells.uniform(*SPELL_S)
        while time.monotonic() < end_s:
            pass
        time.sleep(spells.uniform(*SPELL_S))
sys.exit(process.returncode)
