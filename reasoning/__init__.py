"""Numbers, exact arithmetic and the trace format, in pure Python."""
