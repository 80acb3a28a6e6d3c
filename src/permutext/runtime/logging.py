"""The logger "permutext". Warnings show by default; the command line also shows level INFO."""

import logging

log = logging.getLogger("permutext")
