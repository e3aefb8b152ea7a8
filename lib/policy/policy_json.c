/*
 *     {"format": 1, "version": 3, "time_us": 1772323200000000, "blind": {"pass": false, ...},
 *      "rules": [{"model": "0", "segment": "9f3a...", "cut": null, "floor": null,
 *                 "curve": [[0.01, 0.002], ...]}],
 *      "delays": ..., "evidence": ...}
 *
 * Hashes are hexadecimal, as JSON readers round large integers. A cut may be "all" or "none".
 */
#include "policy/policy.h"

#include "base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define FORMAT 1
#define HASH_DIGITS 16

static json_t *hash_to_json(uint64_t hash)
{
    char digits[HASH_DIGITS + 1];
    (void)snprintf(digits, sizeof digits, "%" PRIx64, hash);
    return json_string(digits);
}

/* The bases from some base on: all, none, or those from a number. */
static json_t *bound_to_json(double base)
{
    if (isnan(base))
        return json_null();
    return isinf(base) ? json_string(base < 0 ? "all" : "none") : json_real(base);
}

static json_t *rule_to_json(const weir_rule *rule)
{
    json_t *curve = weir_must(json_array());
    for (size_t i = 0; i < rule->curve.count; i++) {
        weir_knot knot = rule->curve.knots[i];
        json_array_append_new(curve, weir_must(json_pack("[ff]", knot.base, knot.probability)));
    }
    return weir_must(json_pack("{so so so so so}", "model", hash_to_json(rule->model), "segment",
                               hash_to_json(rule->segment), "cut", bound_to_json(rule->cut),
                               "floor", bound_to_json(rule->floor > -INFINITY ? rule->floor : NAN),
                               "curve", curve));
}

json_t *weir_policy_to_json(const weir_policy *policy)
{
    json_t *rules = weir_must(json_array());
    for (size_t i = 0; i < policy->rule_count; i++)
        json_array_append_new(rules, rule_to_json(&policy->rules[i]));
    json_t *time = policy->time == WEIR_NO_TIME ? NULL : weir_must(json_integer(policy->time));
    return weir_must(json_pack("{si sI so? s{sb sb} so so? so?}", "format", FORMAT, "version",
                               (json_int_t)policy->version, "time_us", time, "blind", "pass",
                               policy->blind[WEIR_PASS], "flag", policy->blind[WEIR_FLAG], "rules",
                               rules, "delays", json_deep_copy(policy->delays), "evidence",
                               json_deep_copy(policy->evidence)));
}

static bool damaged(weir_error *error, const char *cause)
{
    return weir_fail(error, WEIR_BAD_USAGE, "%s", cause);
}

static bool read_hash(const char *digits, uint64_t *hash)
{
    size_t size = strspn(digits, "0123456789abcdef");
    *hash = strtoull(digits, NULL, 16);
    return size > 0 && size <= HASH_DIGITS && digits[size] == '\0';
}

static bool read_bound(const json_t *json, double if_null, double *base)
{
    const char *word = json_string_value(json);
    if (word) {
        *base = strcmp(word, "all") == 0 ? -INFINITY : INFINITY;
        return *base < 0 || strcmp(word, "none") == 0;
    }
    *base = json_is_null(json) ? if_null : json_number_value(json);
    return json_is_null(json) || json_is_number(json);
}

/* The caller frees the knots, whatever the result. */
static bool read_curve(const json_t *json, weir_curve *curve, weir_error *error)
{
    if (!json_is_array(json))
        return damaged(error, "its curve is not a list");
    curve->count = json_array_size(json);
    curve->knots = curve->count ? weir_alloc(curve->count, sizeof *curve->knots) : NULL;
    for (size_t i = 0; i < curve->count; i++) {
        weir_knot *knot = &curve->knots[i];
        const char *fault = NULL;
        if (json_unpack(json_array_get(json, i), "[FF!]", &knot->base, &knot->probability))
            fault = "is not a pair of numbers";
        else if (knot->probability < 0 || knot->probability > 1)
            fault = "has a probability outside 0 to 1";
        else if (i > 0 && (knot->base < knot[-1].base || knot->probability < knot[-1].probability))
            fault = "is below the one before it";
        if (fault)
            return weir_fail(error, WEIR_BAD_USAGE, "point %zu of its curve %s", i + 1, fault);
    }
    return true;
}

static bool read_rule(json_t *json, weir_policy *policy, weir_error *error)
{
    const char *model;
    const char *segment;
    json_t *cut;
    json_t *floor;
    json_t *curve;
    json_error_t fault;
    if (json_unpack_ex(json, &fault, JSON_STRICT, "{ss ss so so so}", "model", &model, "segment",
                       &segment, "cut", &cut, "floor", &floor, "curve", &curve))
        return damaged(error, fault.text);

    weir_rule rule = {0};
    if (!read_hash(model, &rule.model) || !read_hash(segment, &rule.segment))
        return damaged(error, "its model or segment is not a hexadecimal hash");
    if (!read_bound(cut, NAN, &rule.cut) || !read_bound(floor, -INFINITY, &rule.floor))
        return damaged(error, "its cut or floor is not a number, \"all\", \"none\" or null");
    if (!read_curve(curve, &rule.curve, error)) {
        free(rule.curve.knots);
        return false;
    }
    size_t count = policy->rule_count;
    weir_policy_add(policy, rule);
    return policy->rule_count > count ||
           damaged(error, "an earlier rule has its model and segment");
}

static json_t *copy_unless_null(const json_t *json)
{
    return json_is_null(json) ? NULL : weir_must(json_deep_copy(json));
}

static bool read_policy(json_t *json, weir_policy *policy, weir_error *error)
{
    json_int_t format;
    json_int_t version;
    int blind[2];
    json_t *time;
    json_t *rules;
    json_t *delays;
    json_t *evidence;
    json_error_t fault;
    if (json_unpack_ex(json, &fault, 0, "{sI sI so s{sb sb} so so so}", "format", &format,
                       "version", &version, "time_us", &time, "blind", "pass", &blind[WEIR_PASS],
                       "flag", &blind[WEIR_FLAG], "rules", &rules, "delays", &delays, "evidence",
                       &evidence))
        return damaged(error, fault.text);
    if (format != FORMAT)
        return damaged(error, "its format is none that weir has had");
    if (version < 0 || version > UINT32_MAX)
        return damaged(error, "its version is out of range");
    if (!json_is_null(time) && !json_is_integer(time))
        return damaged(error, "its time_us is not a whole number");
    if (!json_is_array(rules))
        return damaged(error, "its rules are not a list");

    policy->version = (uint32_t)version;
    policy->time = json_is_null(time) ? WEIR_NO_TIME : json_integer_value(time);
    policy->blind[WEIR_PASS] = blind[WEIR_PASS];
    policy->blind[WEIR_FLAG] = blind[WEIR_FLAG];
    policy->delays = copy_unless_null(delays);
    policy->evidence = copy_unless_null(evidence);
    for (size_t i = 0; i < json_array_size(rules); i++)
        if (!read_rule(json_array_get(rules, i), policy, error))
            return weir_fail_in(error, "rule %zu", i + 1);
    return true;
}

weir_policy *weir_policy_from_json(const json_t *json, weir_error *error)
{
    json_int_t format = json_integer_value(json_object_get(json, "format"));
    if (format > FORMAT) {
        weir_fail(error, WEIR_BAD_USAGE,
                  "the policy has format %lld, from a newer weir; this one reads format %d", format,
                  FORMAT);
        return NULL;
    }
    weir_policy *policy = weir_policy_new();
    /* jansson's unpacking changes nothing, though it takes no const. */
    if (read_policy((json_t *)json, policy, error))
        return policy;
    weir_policy_free(policy);
    weir_fail_in(error, "the policy is damaged");
    return NULL;
}
