# For a cluster that pulls no images. Its volumes are in volumes.yaml, and NATS's image is from nats.Containerfile.
image:
  pullPolicy: Never
nats:
  image: {repository: localhost/nats, tag: local, pullPolicy: Never}
