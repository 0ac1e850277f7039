"""`python -m runoff` is the `runoff` command."""

import os
import sys

from runoff._program import program

os.execv(program(), ["runoff", *sys.argv[1:]])
