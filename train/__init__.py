"""Recipes, batching, the optimiser, the loop and the run folder."""
