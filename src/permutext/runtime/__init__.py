"""Compilation, resource limits, threads, memory, logging and progress."""
