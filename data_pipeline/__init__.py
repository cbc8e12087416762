"""Everything that reads, checks, varies and mixes problems."""
