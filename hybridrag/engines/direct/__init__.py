"""`Direct`: this process calls the model servers and fuses the scores. OpenSearch needs only k-NN."""
