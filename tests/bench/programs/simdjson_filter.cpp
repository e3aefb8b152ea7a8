// simdjson_filter flat|nested FILE prints the lines that weir flags at a cost of 5 for a review
// and `amount` for a miss. It uses one thread and the on-demand API, on pieces that stay in cache.
#include <simdjson.h>

#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <unistd.h>

using namespace simdjson;

constexpr size_t piece_size = 256 * 1024;
static char piece[piece_size + SIMDJSON_PADDING];

template <bool nested> static bool flags(ondemand::document_reference record)
{
    double score, amount;
    if constexpr (nested) {
        amount = record["order"]["amount"];
        score = record["model"]["score"];
    } else {
        score = record["score"];
        amount = record["amount"];
    }
    return amount > 5 && score >= 5 / (5 + (amount - 5));
}

template <bool nested> static void filter(int file)
{
    ondemand::parser parser;
    size_t held = 0;
    for (ssize_t got; (got = read(file, piece + held, piece_size - held)) > 0;) {
        held += got;
        char *end = static_cast<char *>(memrchr(piece, '\n', held)) + 1;
        // A batch as large as the piece leaves no work for simdjson's second thread.
        ondemand::document_stream records = parser.iterate_many(piece, end - piece, piece_size);
        for (auto at = records.begin(); at != records.end(); ++at) {
            if (flags<nested>(*at)) {
                const char *line = piece + at.current_index();
                auto newline = static_cast<const char *>(memchr(line, '\n', end - line));
                fwrite_unlocked(line, 1, newline + 1 - line, stdout);
            }
        }
        held -= end - piece;
        memmove(piece, end, held);
    }
}

int main(int argc, char **argv)
{
    static char output[piece_size];
    setvbuf(stdout, output, _IOFBF, sizeof output);
    int file = argc == 3 ? open(argv[2], O_RDONLY) : -1;
    if (file < 0)
        return 2;
    strcmp(argv[1], "nested") == 0 ? filter<true>(file) : filter<false>(file);
}
