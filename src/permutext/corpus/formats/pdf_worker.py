"""A script that extracts the text of each PDF that it is sent, until standard input ends.

It runs in its own process, because PDFium is not thread-safe and has no limit on memory or time.
A request is a line with a size, and that many bytes. The text goes to standard output, with a form
feed after each page. A line on standard error ends the reply: `REPLY_PREFIX`, and any error.
"""

import sys
import tempfile
from contextlib import closing
from typing import IO

REPLY_PREFIX = "permutext:"
BLOCK_BYTES = 1 << 20


def write_pages(file: IO[bytes]) -> str:
    """Write each page's text as UTF-8. Return PDFium's error message, or an empty string."""
    import pypdfium2

    try:
        with closing(pypdfium2.PdfDocument(file)) as document:
            for page in document:
                with closing(page), closing(page.get_textpage()) as text_page:
                    text = text_page.get_text_range().replace("\f", " ")
                sys.stdout.buffer.write(text.encode(errors="replace") + b"\f")
                sys.stdout.buffer.flush()
    except pypdfium2.PdfiumError as error:
        return str(error)
    return ""


def serve_requests() -> None:
    """Answer each request in turn."""
    for line in sys.stdin.buffer:
        with tempfile.TemporaryFile() as file:
            for remaining in range(int(line), 0, -BLOCK_BYTES):
                file.write(sys.stdin.buffer.read(min(remaining, BLOCK_BYTES)))
            file.seek(0)
            print(f"\n{REPLY_PREFIX}{write_pages(file)}", file=sys.stderr, flush=True)


if __name__ == "__main__":
    serve_requests()
