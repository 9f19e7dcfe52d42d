#!/usr/bin/env python3
"""The same commands as `longtale`."""

from chatapp.cli import main

if __name__ == "__main__":
    main()
