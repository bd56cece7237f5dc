"""The diagnoses. One rule is one file, listed in `registry`."""
