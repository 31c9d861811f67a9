"""From a spec or a form's draft to a checked plan, offline."""
