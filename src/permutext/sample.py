"""The bundled sample of text."""

from pathlib import Path

SPEECHES = Path(__file__).parent / "data" / "speeches.jsonl.zst"
"""The State of the Union addresses, with the columns year, president, party and text."""
