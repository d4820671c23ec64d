"""The care of what `Pipelines` keeps in OpenSearch: models, a connector and pipelines."""
