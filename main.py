"""Opens the window from a checkout. It takes the arguments of the `steelviz` command."""

import sys

from steelviz.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
