"""Reading what earlier releases stored. Their files stay on the disk as they are."""
