"""The operator: one loop per HybridRagStack, walking the steps."""

import hybridrag  # noqa: F401 - it lets Python find this package's released names too
