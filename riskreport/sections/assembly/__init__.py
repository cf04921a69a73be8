"""Putting the sections together: their analysis as one set of results, and their views as one document."""
