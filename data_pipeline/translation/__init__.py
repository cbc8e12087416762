"""English datasets into Arabic: GSM8K and reasoning conversations, on one engine."""
