#!/bin/sh
# Makes the secrets that are missing, pins the tools, and signs the policy. Safe to run again after any change.
set -eu
cd "$(dirname "$0")"
export REGOGATE_CONFIG=config/regogate.yaml
umask 022

regogate keys generate
for name in postgres grafana; do
    [ -e "secrets/$name.password" ] || od -An -N24 -tx1 /dev/urandom | tr -d ' \n' > "secrets/$name.password"
done
[ -e secrets/payments.env ] || echo 'STRIPE_API_KEY=' > secrets/payments.env
[ -e secrets/mail.env ] || echo 'SMTP_PASSWORD=' > secrets/mail.env

regogate tools pin
[ -e config/policy ] || cp -R ../../rego config/policy
if [ ! -e config/policy.pub ]; then
    regogate policy keygen signing
    mv signing.pub config/policy.pub
fi
regogate policy build --private-key "${REGOGATE_POLICY_KEY_FILE:-signing.key}" --output config/policy.tar.gz

# Compose mounts each secret with the owner and mode that it has here, and the containers run as other users.
# The folder keeps this machine's users out.
chmod 700 secrets
chmod 644 secrets/*
