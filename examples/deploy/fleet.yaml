# wiresum update BUNDLE --inventory fleet.yaml --soak 2m
version: 1

# For every device. Paths are relative to this file.
# defaults:
#   tls_ca: pki/authority.pem
#   tls_cert: pki/controller.pem
#   tls_key: pki/controller.key

devices:  # the first is the canary
  - 127.0.0.1:9559
  - 127.0.0.1:9560
  - address: 127.0.0.1:9561
    device_id: 1
