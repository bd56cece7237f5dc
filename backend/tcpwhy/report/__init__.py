"""Reads an analysis, and words it."""
