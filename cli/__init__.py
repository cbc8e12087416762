"""The `khutwa` command: parses flags, calls one function, prints."""
