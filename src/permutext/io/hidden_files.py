"""Names of files and directories that are never part of a data set."""

import re

_SYSTEM_NAME = re.compile(r"\..*|~\$.*|(?i:__macosx|thumbs\.db|desktop\.ini)", re.DOTALL)
# Spark and Hadoop: uncommitted copies of the output, commit markers and summaries
_SPARK_NAME = (
    r"_(?:temporary|SUCCESS|(?:committed|started)_.+|(?:common_|spark_)?metadata|delta_log)"
)
_HIDDEN_NAME = re.compile(f"{_SYSTEM_NAME.pattern}|{_SPARK_NAME}", re.DOTALL)


def is_hidden(name: str, include_spark_files: bool = False) -> bool:
    """Return whether `name` is a dotfile, an Office lock file, or metadata of the OS or Spark.

    With `include_spark_files`, Spark's files are visible, as they were to format version 1.
    """
    return (_SYSTEM_NAME if include_spark_files else _HIDDEN_NAME).fullmatch(name) is not None
