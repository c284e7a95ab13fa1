"""Pull requests on forges. An adapter translates to and from a forge's API, and decides nothing."""
