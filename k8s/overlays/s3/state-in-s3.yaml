- op: replace
  path: /spec/flinkConfiguration/high-availability.storageDir
  value: s3://my-bucket/espelho/ha
- op: replace
  path: /spec/flinkConfiguration/state.savepoints.dir
  value: s3://my-bucket/espelho/savepoints
- op: replace
  path: /spec/flinkConfiguration/state.checkpoints.dir
  value: s3://my-bucket/espelho/state
- op: replace
  path: /spec/serviceAccount
  value: espelho
# Removes the state volume and its mount, which are first in their lists.
- op: remove
  path: /spec/podTemplate/spec/volumes/0
- op: remove
  path: /spec/podTemplate/spec/containers/0/volumeMounts/0
