"""All that knows what earlier releases stored. Their files stay on the disk as they are.

`records` turns a file into today's record as it is read. `runs` works out what a run did not
record, from its recipe and its features, and says which runs a corrected fault has touched.
"""
