"""`python -m steelviz` is the `steelviz` command."""

import sys

from steelviz.cli.main import main

sys.exit(main())
