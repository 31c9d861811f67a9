"""Reading metrics out of logs and of the files that training programs write."""
