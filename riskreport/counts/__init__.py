"""From rows to small cubes. Sections ask for counts, and one planner merges their requests into few passes."""
