#!/bin/sh
# Starts `orchd serve` on a sandbox with two operators. `make demo-serve` runs it, with the folder of the two programs.
set -eu
bin=$1 port=${PORT:-8440}
dir=$(mktemp -d)
trap 'rm -rf "$dir"' EXIT
trap : INT TERM

for user in operator-a operator-b; do
	od -An -N16 -tx1 /dev/urandom | tr -d ' \n' >"$dir/$user.token"
done
cat >"$dir/serve.yaml" <<END
serve:
  listen: 127.0.0.1:$port
  users:
    operator-a: {role: operator, token_file: "$dir/operator-a.token"}
    operator-b: {role: operator, token_file: "$dir/operator-b.token"}
  approval: {required: [removal, force-removal]}
  schedules: [{cron: "30 1 * * *", run: backup}]
END

# The two hosts differ, so that one browser can hold both logins.
cat <<END
Once it is serving, log in with these links. Ask for a removal as one operator, and approve it as the other. Ctrl-C ends the demo.
  operator-a: http://127.0.0.1:$port/login?token=$(cat "$dir/operator-a.token")
  operator-b: http://localhost:$port/login?token=$(cat "$dir/operator-b.token")
END
"$bin/orchd-sandbox" --workers 6 --spares 1 --reboot-time 3s --config "$dir/serve.yaml" -- "$bin/orchd" serve
