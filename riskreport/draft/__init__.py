"""`riskreport init`: a commented config from a data file."""
