"""A converter's process. It is told the converter's module and arguments, and ends if its parent does."""

import json
import runpy
import sys

from speechsquad.processes import tethered

if __name__ == "__main__":
    sys.argv = json.loads(tethered()[0])
    runpy.run_module(sys.argv[0], run_name="__main__")
