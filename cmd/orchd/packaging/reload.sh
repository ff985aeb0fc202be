#!/bin/sh
# Lets systemd see the units. It enables, starts and stops nothing, so a live run goes on.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
