# For a cluster that pulls the images. Each run pushes the same tags again.
image:
  pullPolicy: Always
