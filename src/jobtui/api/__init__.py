"""The Python API. Programs reach it through the names in `jobtui` itself."""
