"""Reading and writing the Common Workflow Language."""
