#!/usr/bin/env python
from konektor.cli import main

if __name__ == "__main__":
    main()
