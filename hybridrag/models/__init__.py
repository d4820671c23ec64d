"""Model servers, and the archives that hold a model."""
