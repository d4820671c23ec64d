"""The classes that programs use. Import them from `hybridrag` itself."""
