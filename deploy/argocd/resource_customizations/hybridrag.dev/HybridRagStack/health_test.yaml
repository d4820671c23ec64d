tests:
- inputPath: testdata/new.yaml
  healthStatus:
    status: Progressing
    message: Waiting for the operator to read this spec
- inputPath: testdata/no-status.yaml
  healthStatus:
    status: Progressing
    message: Waiting for the operator to read this spec
- inputPath: testdata/ready.yaml
  healthStatus:
    status: Healthy
    message: Every step is in sync
- inputPath: testdata/ready-then-edited.yaml
  healthStatus:
    status: Progressing
    message: Waiting for the operator to read this spec
- inputPath: testdata/repairing.yaml
  healthStatus:
    status: Progressing
    message: 'EmbeddingModel: the model is not deployed'
- inputPath: testdata/rolling-out.yaml
  healthStatus:
    status: Progressing
    message: 'Index: building a new index'
- inputPath: testdata/stalled.yaml
  healthStatus:
    status: Degraded
    message: 'Connector: Ollama has no model "qwen3.5:9b"'
- inputPath: testdata/stalled-then-edited.yaml
  healthStatus:
    status: Progressing
    message: Waiting for the operator to read this spec
- inputPath: testdata/suspended.yaml
  healthStatus:
    status: Suspended
    message: 'spec.suspend is set: nothing is synced or repaired'
