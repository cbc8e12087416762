"""Fresh problems from a checked one. Whatever is in doubt is left alone."""
