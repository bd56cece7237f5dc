"""The folder of incidents, and the analysis database of each."""
