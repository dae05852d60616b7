#!/bin/sh
# WANT_JSON
# Carries an async task to the cached binary. The action plugin supplies the command that finds it.
exec /bin/sh -c "$KEELSON_LAUNCH" <"$1"
