/* docs/metrics.md. */
#include "http/metrics.h"

#include "reference/forms.h"

static const char opening[] =
    "# Metrics\n\n"
    "<!-- Made by `weir reference metrics` from lib/engine/metrics.def. -->\n\n"
    "With `--listen`, weir serves these at `/metrics` in Prometheus's text format. A figure that "
    "is\nundefined has no sample: recall before the first positive, or any cost without a "
    "`--cost-*` option.\n[Operating](operating.md) has the alerts and the Grafana dashboard that "
    "use them.\n\n"
    "## Of each instance\n\n"
    "Counters start at 0 with the process. Sum them over a Kafka group. The buckets of "
    "`weir_score`\nsuit the `--score-kind`.\n\n";

static const char middle[] =
    "\n## Of the learner\n\n"
    "These are the figures of [`--stats`](stats.md), and last as long as the state does. `kind` "
    "is\n"
    "`known` (the outcomes in hand) or `estimated` (all events). Each `--segment` value adds three "
    "series.\n\n"
    "In a Kafka group with a ledger, only the instance that learns has them, for the whole group, "
    "so take\n`max by (job)` to follow them from one instance to the next. With neither the join "
    "nor `--state`\nthere is no ledger, and each instance reports its own events.\n\n";

void weir_write_metrics_page(weir_buffer *out)
{
    weir_buffer_add(out, weir_text_of(opening));
    weir_metrics_describe(false, out);
    weir_buffer_add(out, weir_text_of(middle));
    weir_metrics_describe(true, out);
}
