# Makes an overlay's `images` also reach HYBRIDRAG_IMAGE, which the operator gives to the pods it makes.
images:
  - kind: Deployment
    path: spec/template/spec/containers/env/value
