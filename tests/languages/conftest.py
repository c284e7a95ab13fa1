from tests.trust.conftest import trial

__all__ = ["trial"]
