"""The lease and the retry delays that the syncs of pull requests and of issues share."""

from coordinator.domain.backoff import Backoff

# Longer than any one call to a forge may take. A dead worker's lease ends at once.
LEASE = 300
BACKOFF = Backoff(first=2, longest=600)
# After so many failures in a row a person is notified, once.
NOTIFY_AFTER = 8
