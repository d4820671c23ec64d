"""Where a stack's processes run. Steps see only `platform.Platform`, which `kubernetes/` implements."""
