"""Scoring and its reports."""
