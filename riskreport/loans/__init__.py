"""From the sources to one row an application: snapshots, labels, and each loan's history on the tape."""
