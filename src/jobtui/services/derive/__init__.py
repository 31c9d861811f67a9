"""Making a submission from an earlier run. A rerun, an extension and a move differ in little but their tasks."""
