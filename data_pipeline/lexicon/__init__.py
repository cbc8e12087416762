"""Arabic nouns, names and synonyms, and how they inflect."""
