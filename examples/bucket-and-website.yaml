# Documents from an S3 bucket and from a documentation site.
#   kubectl create secret generic s3 --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
apiVersion: hybridrag.dev/v1alpha1
kind: HybridRagStack
metadata:
  name: library
spec:
  sources:
    - name: reports
      bucket:
        url: s3://example-documents/reports
        region: eu-west-1
        secret: {name: s3}
      include: ["*.pdf", "*.docx"]
    - name: manual
      website:
        url: https://docs.example.com/manual/
        maxPages: 2000
      exclude: [changelog/]
