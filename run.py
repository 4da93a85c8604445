#!/usr/bin/env python3
"""The `speechsquad` command, run from the source folder."""

from speechsquad.cli import main

if __name__ == "__main__":
    main()
