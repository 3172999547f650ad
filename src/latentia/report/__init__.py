"""The page frame and charts that every family's report uses."""
