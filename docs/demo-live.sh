#!/usr/bin/env bash
# demo-live.sh [WEIR [PORT]] plays twelve days of made-up payments to the dashboard in two minutes.
set -euo pipefail

weir=${1:-weir}
port=${2:-0}

cat <<'END'

Twelve days of payments pass in two minutes. Open the address below, and watch:

  0:40  the model begins to overstate fraud, and weir learns to correct it
  1:20  the label feed dies, and weir holds its policy rather than learn from silence
  1:35  labels come back, and so does learning

The page stays up when the payments end. Ctrl-C stops it.

END

{
    "$weir" sample --count 1728000 --rate 6000 --speed 8640 --drift 2.5 --delay 2h --outage 36h \
        --start now
    sleep infinity
} | "$weir" --cost-fp 5 --cost-tp 5 --cost-fn amount \
    --horizon 1d --retune 1h --retune-window 3d --window 12d,2d,6h --segment country \
    --shadow 'never-retuned:--cost-fn amount' \
    --output /dev/null --listen "$port" 2> >(grep --line-buffered -v '^weir: policy [0-9]' >&2)
