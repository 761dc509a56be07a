"""The kernel language in Python: rewriting a function, tracing it, and calling it."""
