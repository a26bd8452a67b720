# OPA reads the bundle once, at its start, and only if policy.pub verifies it.
bundles:
  regogate:
    resource: file:///run/regogate/policy.tar.gz
    signing: {keyid: policy}
keys:
  policy: {algorithm: ES256}
