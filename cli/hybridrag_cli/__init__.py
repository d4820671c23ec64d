"""The `hybridrag` command."""

import hybridrag  # noqa: F401 - it lets Python find this package's released names too
