"""Starting threads, and sharing the processor between them."""
