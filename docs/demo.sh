#!/usr/bin/env bash
# demo.sh [WEIR] screens a month of made-up payments twice, with and without retuning.
set -euo pipefail

program=$(realpath "$(command -v "${1:-weir}")")
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"

bold='' red='' green='' plain=''
if [[ -t 1 && -z ${NO_COLOR:-} ]]; then
    bold=$'\e[1m' red=$'\e[31m' green=$'\e[32m' plain=$'\e[0m'
fi

weir() {
    "$program" "$@"
}

# Shows a command and runs it, so that what you read is what ran.
show() {
    printf '\n  %s$ %s%s\n' "$bold" "$1" "$plain"
    eval "$1" | sed 's/^/  /'
    echo
}

cat <<'END'

A model scores a month of payments for fraud. Reviewing a payment costs 5, and a
missed fraud costs its amount. Whether it was a fraud comes out an hour or so later.
END
show 'weir sample --count 864000 --drift 2.5 > month.jsonl; head -2 month.jsonl'

echo "weir flags a payment when a review is the cheaper bet, so the amount matters too:"
printf '{"score":0.1,"amount":%s}\n' 20 900 >two.jsonl
show 'weir --cost-fp 5 --cost-tp 5 --cost-fn amount two.jsonl'

cat <<'END'
From day 11 the model drifts, until it overstates the odds of fraud twelvefold. Here is
the month twice: once trusting the scores, and once learning from the late labels.
END
cat >weir.yaml <<'END'
cost-fp: 5
cost-tp: 5
cost-fn: amount
horizon: 1d
stats-every: 1d
output: /dev/null
quiet: true
END
show 'cat weir.yaml'
show 'weir -c weir.yaml month.jsonl --stats fixed.jsonl
    weir -c weir.yaml month.jsonl --stats retuned.jsonl --retune 1h --retune-window 3d'

jq -nr --slurpfile fixed fixed.jsonl --slurpfile retuned retuned.jsonl \
    --arg bold "$bold" --arg red "$red" --arg green "$green" --arg plain "$plain" '
    def pad($width): tostring | (" " * ($width - length) // "") + .;
    def commas: round | tostring | gsub("(?<=[0-9])(?=([0-9]{3})+$)"; ",");
    def percent: "\(. * 100 | round)%";
    def daily: [0, .[:30][].total.known.cost] | [range(1; length) as $n | .[$n] - .[$n - 1]];
    def bar($most; $colour): (24 * . / $most | round) as $size
        | "\(commas | pad(7)) \($colour)\("█" * $size // "")\($plain)\(" " * (24 - $size) // "")";
    def totals($name): last.total
        | $name + ([(.known.cost, .flagged | commas), (.known | .recall, .precision | percent)]
            | map(pad(12)) | add);

    ($fixed | daily) as $before | ($retuned | daily) as $after | ($before + $after | max) as $most
    | "\($bold)  day    cost, never retuned                cost, retuned each hour\($plain)",
      (range(1; $before | length; 2) as $day
        | "\($day + 1 | pad(5)) \($before[$day] | bar($most; $red))   \($after[$day] | bar($most; $green))"),
      "",
      "\($bold)  the month            cost     reviews      recall   precision\($plain)",
      ($fixed | totals("  never retuned")),
      ($retuned | totals("  retuned      ")),
      "",
      "Retuning cut the cost by \($bold)\(1 - $retuned[-1].total.known.cost / $fixed[-1].total.known.cost | percent)\($plain), by giving up reviews that cost more than they saved."
'
echo "Next, try your own scores: ${1:-weir} --help"
