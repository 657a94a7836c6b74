"""`fscil reproduce`: suites of runs, set beside the numbers that their papers print."""
