"""The `steelviz` command, with one subcommand in each file.

Each imports what it needs only when it runs, so that `--help` loads no Warp and `run` no Qt.
"""
