"""Files in, analysis out."""
