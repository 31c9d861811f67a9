from tests.software.mirror import mirror  # noqa: F401
