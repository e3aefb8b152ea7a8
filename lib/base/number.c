/*
 * Both directions multiply by the top 128 bits of a power of ten. Reading is the method of Eisel
 * and Lemire, which knows when those bits are too few and then leaves the case to strtod. Writing
 * is Giulietti's Schubfach, for which they are always enough.
 */
#include "base/number.h"

#include "base/memory.h"

#include <endian.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>

__extension__ typedef unsigned __int128 uint128;

enum {
    LEAST_POWER = -342,
    GREATEST_POWER = 324,
    LAST_EXACT_POWER = 55, /* 5^55 < 2^128 */
    FRACTION_BITS = 52,
    BIAS = 1023,
    LIMBS = 32 /* of 32 bits: 2^1023 / 5^342 still has 128 bits */
};

#define ZEROS UINT64_C(0x3030303030303030) /* as text */
#define HIDDEN_BIT (UINT64_C(1) << FRACTION_BITS)

/* The top bits of each power of ten, rounded down. */
static uint128 powers[GREATEST_POWER - LEAST_POWER + 1];
static locale_t c_locale;

static uint128 top_bits(const uint32_t limbs[LIMBS])
{
    int top = LIMBS - 1;
    while (!limbs[top])
        top--;
    uint128 bits = 0;
    for (int i = top; i > top - 4; i--)
        bits = bits << 32 | limbs[i];
    int spare = __builtin_clz(limbs[top]);
    return bits << spare | (uint64_t)limbs[top - 4] >> (32 - spare);
}

/* A power of ten has the bits of that of five. Long arithmetic finds them all in microseconds. */
__attribute__((constructor)) static void prepare(void)
{
    uint32_t rising[LIMBS] = {[4] = 1};
    for (int power = 0; power <= GREATEST_POWER; power++) {
        powers[power - LEAST_POWER] = top_bits(rising);
        uint64_t carry = 0;
        for (int i = 0; i < LIMBS; i++) {
            carry = (carry >> 32) + (uint64_t)rising[i] * 5;
            rising[i] = (uint32_t)carry;
        }
    }
    uint32_t falling[LIMBS] = {[LIMBS - 1] = UINT32_C(1) << 31};
    for (int power = -1; power >= LEAST_POWER; power--) {
        uint64_t rest = 0;
        for (int i = LIMBS - 1; i >= 0; i--) {
            rest = rest << 32 | falling[i];
            falling[i] = (uint32_t)(rest / 5);
            rest %= 5;
        }
        powers[power - LEAST_POWER] = top_bits(falling);
    }
    c_locale = weir_must(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

/* floor(log2(10^power)) */
static int binary_exponent(int power)
{
    return power * 1741647 >> 19;
}

bool weir_number_round_wide(uint64_t digits, int64_t exponent, double *number)
{
    if (digits == 0 || exponent == 0) {
        *number = (double)digits;
        return true;
    }
    if (exponent < LEAST_POWER || exponent > GREATEST_POWER)
        return false;

    int spare = __builtin_clzll(digits);
    uint128 wide = digits << spare;
    uint128 power = powers[exponent - LEAST_POWER];
    uint128 product = wide * (uint64_t)(power >> 64) + (wide * (uint64_t)power >> 64);

    /* The true product is less than 2 above this one. That matters only beside a tie. */
    int dropped = 127 - FRACTION_BITS - !(product >> 127);
    uint64_t high = (uint64_t)(product >> 64);
    uint64_t half = UINT64_C(1) << (dropped - 65);
    uint128 rest = (uint128)(high & (2 * half - 1)) << 64 | (uint64_t)product;
    if (((uint128)half << 64) - rest <= 2)
        return false;

    int biased = binary_exponent((int)exponent) - 63 - spare + dropped + FRACTION_BITS + BIAS;
    if (biased < 1 || biased > 2 * BIAS)
        return false;
    /* Rounding up may carry into the exponent, and from the last one into infinity. */
    uint64_t bits =
        ((uint64_t)(biased - 1) << FRACTION_BITS) + (high >> (dropped - 64)) + ((high & half) != 0);
    memcpy(number, &bits, sizeof bits);
    return true;
}

static double round_slowly(weir_text text)
{
    char small[128];
    char *string = text.size < sizeof small ? small : weir_alloc(text.size + 1, 1);
    memcpy(string, text.data, text.size);
    string[text.size] = '\0';
    double number = strtod_l(string, NULL, c_locale);
    if (string != small)
        free(string);
    return number;
}

/* A number as digits * 10^exponent. */
typedef struct {
    uint64_t digits;
    int64_t exponent;
} decimal;

/* Reads on while there are digits. Those that no longer fit are counted in `dropped`. */
static const char *gather(const char *at, const char *end, uint64_t *digits, int64_t *dropped)
{
    for (; at < end && weir_is_digit(*at); at++) {
        if (*digits < UINT64_C(1000000000000000000))
            *digits = *digits * 10 + (uint64_t)(*at - '0');
        else
            ++*dropped;
    }
    return at;
}

static bool read_sign(const char **at, const char *end)
{
    if (*at == end || (**at != '-' && **at != '+'))
        return false;
    return *(*at)++ == '-';
}

/* Reads all of "e-12". */
static bool add_exponent(const char *at, const char *end, int64_t *exponent)
{
    if ((*at++ | ' ') != 'e')
        return false;
    bool negative = read_sign(&at, end);
    uint64_t size = 0;
    int64_t dropped = 0;
    if (at == end || gather(at, end, &size, &dropped) != end)
        return false;
    size = size < UINT64_C(1) << 60 ? size : UINT64_C(1) << 60;
    *exponent += negative ? -(int64_t)size : (int64_t)size;
    return true;
}

bool weir_number_parse(weir_text text, double *number)
{
    if (text.size == 0)
        return false;
    const char *first = text.data;
    const char *end = first + text.size;
    bool negative = read_sign(&first, end);

    decimal read = {0};
    int64_t dropped = 0;
    const char *at = gather(first, end, &read.digits, &dropped);
    bool any = at > first;
    if (at < end && *at == '.') {
        const char *fraction = at + 1;
        at = gather(fraction, end, &read.digits, &dropped);
        read.exponent = fraction - at;
        any |= at > fraction;
    }
    read.exponent += dropped;
    if (!any || (at < end && !add_exponent(at, end, &read.exponent)))
        return false;

    /* Dropped digits cannot matter if both ends of their range round alike. */
    double size;
    double above;
    if (!weir_number_round(read.digits, read.exponent, &size) ||
        (dropped && !(weir_number_round(read.digits + 1, read.exponent, &above) && above == size)))
        size = round_slowly((weir_text){first, (size_t)(end - first)});
    *number = negative ? -size : size;
    return true;
}

/* The top 64 bits of the product, made odd if it is inexact. */
static uint64_t scale(uint128 power, uint64_t x)
{
    uint128 product = (power >> 64) * x + ((uint128)(uint64_t)power * x >> 64);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

/* Of the shortest decimals that round to the positive `number`, the nearest. It may end in 0s. */
static decimal shorten(double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    int biased = (int)(bits >> FRACTION_BITS);
    uint64_t whole = bits % HIDDEN_BIT + (biased ? HIDDEN_BIT : 0);
    int twos = (biased ? biased : 1) - BIAS - FRACTION_BITS;
    bool lopsided = whole == HIDDEN_BIT && biased > 1; /* the double below is nearer than usual */

    /* In quarters of 10^tens, what rounds to the number spans from 4 to 40. */
    int tens = (twos * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    int shift = twos + binary_exponent(-tens) + 1;
    uint128 power = powers[-tens - LEAST_POWER] + (tens > 0 || -tens > LAST_EXACT_POWER);
    uint64_t low = scale(power, (4 * whole - 2 + lopsided) << shift) + whole % 2;
    uint64_t middle = scale(power, 4 * whole << shift);
    uint64_t high = scale(power, (4 * whole + 2) << shift) - whole % 2;

    /* Which way each test goes is a matter of chance, so none is a branch. */
    uint64_t coarse = middle / 40;
    bool coarse_up = 40 * coarse + 40 <= high;
    uint64_t coarse_will_do = (coarse > 0) & (coarse_up != (low <= 40 * coarse));
    uint64_t fine = middle / 4;
    bool above_fits = 4 * fine + 4 <= high;
    bool below_fits = low <= 4 * fine;
    bool nearer_above = middle % 4 + fine % 2 > 2;
    fine += (above_fits & !below_fits) | ((above_fits == below_fits) & nearer_above);
    return (decimal){fine + coarse_will_do * (10 * (coarse + coarse_up) - fine), tens};
}

/* The eight digits of `x` as byte values, first digit lowest, split by halves all at once. */
static inline uint64_t spread(uint64_t x)
{
    uint64_t early = x * 109951163 >> 40; /* x / 10000 */
    uint64_t fours = early + ((x - 10000 * early) << 32);
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x7f0000007f);
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    return tens | (twos - 10 * tens) << 8;
}

static void write_eight(char *out, uint64_t x)
{
    uint64_t bytes = htole64(spread(x) | ZEROS);
    memcpy(out, &bytes, sizeof bytes);
}

static int count_digits(uint64_t whole)
{
    /* log10(2) is about 1233 / 4096, so the guess is right or one too many. */
    int guess = (64 - __builtin_clzll(whole | 1)) * 1233 >> 12;
    uint64_t least = (uint64_t)(powers[guess - LEAST_POWER] >> 64) >> (63 - binary_exponent(guess));
    return guess + ((whole | 1) >= least);
}

/* Returns the end of the digits. It may write junk up to the eighth byte. */
static char *write_whole(char *out, uint64_t whole)
{
    if (whole < 10) {
        *out = (char)('0' + whole);
        return out + 1;
    }
    int count = count_digits(whole);
    const uint64_t eight = 100000000;
    uint64_t first = count > 16 ? whole / eight / eight : count > 8 ? whole / eight : whole;
    uint64_t bytes = spread(first) | ZEROS;
    bytes = htole64(bytes >> (8 * (-count & 7)));
    memcpy(out, &bytes, sizeof bytes);
    if (count > 16)
        write_eight(out + count - 16, whole / eight % eight);
    if (count > 8)
        write_eight(out + count - 8, whole % eight);
    return out + count;
}

size_t weir_number_format_whole(uint64_t whole, char out[WEIR_NUMBER_SIZE])
{
    char *end = write_whole(out, whole);
    *end = '\0';
    return (size_t)(end - out);
}

/* A number's 17 digits, of which `count` come before the last zeros. */
typedef struct {
    char first;
    uint128 rest; /* as text, with the second digit lowest */
    int count;
    int point; /* how many stand before the point */
} figures;

static figures figures_of(decimal d)
{
    const uint64_t eight = 100000000;
    while (d.digits < eight * eight / 10) /* only below the least normal double */
        d = (decimal){d.digits * 10, d.exponent - 1};
    bool lacks_one = d.digits < eight * eight;
    d.digits += 9 * d.digits * lacks_one;
    uint64_t first = d.digits / (eight * eight);
    uint64_t early = spread(d.digits / eight - first * eight);
    uint64_t late = spread(d.digits % eight);
    /* A digit is under 16, so the shift loses none, and the 1 stands for a byte before them. */
    int early_zeros = (__builtin_clzll(early << 1 | 1) + 1) / 8;
    int late_zeros = (__builtin_clzll(late << 1 | 1) + 1) / 8;
    return (figures){(char)('0' + first), (uint128)(late | ZEROS) << 64 | (early | ZEROS),
                     17 - late_zeros - (late == 0) * early_zeros, 17 + (int)d.exponent - lacks_one};
}

static void write_sixteen(char *out, uint128 text)
{
    uint64_t early = htole64((uint64_t)text);
    uint64_t late = htole64((uint64_t)(text >> 64));
    memcpy(out, &early, sizeof early);
    memcpy(out + sizeof early, &late, sizeof late);
}

/* Lays the digits out as JavaScript does: with an exponent under 1e-6 and from 1e21. */
static char *write_figures(char *out, figures all)
{
    int count = all.count;
    int point = all.point;
    bool is_fraction = point > -6 && point <= 0;
    if (is_fraction) {
        memset(out, '0', 8);
        out[1] = '.';
        out += 2 - point;
    }
    out[0] = all.first;
    write_sixteen(out + 1, all.rest);
    if (is_fraction)
        return out + count;
    if (point >= count && point <= 21) {
        memset(out + 17, '0', 4);
        return out + point;
    }
    int before = point > 0 && point <= 21 ? point : 1;
    out[before] = '.';
    write_sixteen(out + before + 1, all.rest >> 8 * (before - 1));
    out += count + (count > before);
    if (before == point)
        return out;
    *out++ = 'e';
    if (point < 0)
        *out++ = '-';
    return write_whole(out, (uint64_t)abs(point - 1));
}

size_t weir_number_format(double number, char out[WEIR_NUMBER_SIZE])
{
    char *at = out;
    if (signbit(number))
        *at++ = '-';
    number = fabs(number);
    if (number < 0x1p53 && number == (double)(int64_t)number) {
        at = write_whole(at, (uint64_t)(int64_t)number);
    } else {
        at = write_figures(at, figures_of(shorten(number)));
    }
    *at = '\0';
    return (size_t)(at - out);
}
