#include "engine/sniff.h"

#include "base/memory.h"

#include <strings.h>

/* Past this many bytes with no JSON object and no header row, the first line decides. */
#define MOST_TO_SNIFF ((size_t)64 << 10)

const weir_format *weir_format_named(weir_formats formats, const char *name)
{
    while (*formats && strcmp((*formats)->name, name) != 0)
        formats++;
    return *formats;
}

static bool has_word(const char *words, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = words; (at = strcasestr(at, word)); at++)
        if (at[size] == ' ' || at[size] == '\0')
            return true;
    return false;
}

const weir_format *weir_format_of_path(weir_formats formats, const char *path)
{
    const char *extension = strrchr(path, '.');
    if (!extension)
        return NULL;
    while (*formats && !has_word((*formats)->extensions, extension))
        formats++;
    return *formats;
}

#define MARK(bytes) bytes, sizeof(bytes) - 1

/* In a mark, "?" stands for any ASCII character. */
static const struct {
    const char *mark;
    size_t size;
    const char *advice;
} foreign[] = {
    {MARK("\x1f\x8b"), "compressed with gzip; feed it as: gzip -dc FILE | weir ..."},
    {MARK("\x28\xb5\x2f\xfd"), "compressed with zstd; feed it as: zstd -dc FILE | weir ..."},
    {MARK("\3757zXZ"), "compressed with xz; feed it as: xz -dc FILE | weir ..."},
    {MARK("BZh?1AY&SY"), "compressed with bzip2; feed it as: bzip2 -dc FILE | weir ..."},
    {MARK("\x04\x22\x4d\x18"), "compressed with lz4; feed it as: lz4 -dc FILE | weir ..."},
    {MARK("PK\x03\x04"), "a workbook (xlsx, ods) or a zip archive; save the sheet as CSV, or feed "
                         "an archive as: unzip -p FILE | weir ..."},
    {MARK("\xd0\xcf\x11\xe0"), "an Excel workbook (xls); save the sheet as CSV"},
    {MARK("PAR1\x15"), "Parquet; feed it as: duckdb -csv -c \"FROM 'FILE'\" | weir ..."},
    {MARK("ARROW1"), "an Arrow file; export it as CSV or JSON Lines"},
    {MARK("Obj\x01"), "an Avro file; export it as JSON Lines"},
    {MARK("SQLite format 3"), "a SQLite database; feed it as: sqlite3 -csv -header FILE QUERY | "
                              "weir ..."},
    {MARK("\xff\xfe\0\0"), "UTF-32; feed it as: iconv -f UTF-32 -t UTF-8 FILE | weir ..."},
    {MARK("\0\0\xfe\xff"), "UTF-32; feed it as: iconv -f UTF-32 -t UTF-8 FILE | weir ..."},
    {MARK("\xff\xfe"), "UTF-16; feed it as: iconv -f UTF-16 -t UTF-8 FILE | weir ..."},
    {MARK("\xfe\xff"), "UTF-16; feed it as: iconv -f UTF-16 -t UTF-8 FILE | weir ..."},
    {MARK("?\0?\0"), "UTF-16LE; feed it as: iconv -f UTF-16LE -t UTF-8 FILE | weir ..."},
    {MARK("\0?\0?"), "UTF-16BE; feed it as: iconv -f UTF-16BE -t UTF-8 FILE | weir ..."},
    {MARK("<!DOCTYPE"), "HTML, as from a failed download; save the table as CSV"},
    {MARK("<!doctype"), "HTML, as from a failed download; save the table as CSV"},
    {MARK("<html"), "HTML, as from a failed download; save the table as CSV"},
    {MARK("<?xml"), "XML; save the table as CSV"},
    {MARK("%PDF-"), "a PDF document; export the table as CSV"},
    {MARK("version https://git-lfs"), "a Git LFS pointer; fetch the data with: git lfs pull"},
};

static bool starts_like(weir_text head, const char *mark, size_t size)
{
    for (size_t i = 0; i < size && i < head.size; i++) {
        bool plain = head.data[i] >= '\t' && head.data[i] <= '~';
        if (mark[i] == '?' ? !plain : head.data[i] != mark[i])
            return false;
    }
    return true;
}

weir_sniff weir_sniff_foreign(weir_text head, bool last, weir_error *error)
{
    for (size_t i = 0; i < WEIR_COUNT(foreign); i++) {
        bool whole = head.size >= foreign[i].size;
        if (!starts_like(head, foreign[i].mark, foreign[i].size))
            continue;
        if (whole) {
            weir_fail(error, WEIR_BAD_USAGE, "this is %s", foreign[i].advice);
            return WEIR_SNIFF_REFUSED;
        }
        if (!last)
            return WEIR_SNIFF_MORE;
    }
    return WEIR_SNIFF_DONE;
}

static bool is_blank(char byte)
{
    return byte == ' ' || byte == '\t' || byte == '\r';
}

static weir_text trimmed(weir_text line)
{
    while (line.size && is_blank(line.data[0]))
        line = (weir_text){line.data + 1, line.size - 1};
    while (line.size && is_blank(line.data[line.size - 1]))
        line.size--;
    return line;
}

static bool mentions(weir_text line, const char *key)
{
    key += *key == '`';
    size_t size = strcspn(key, "`");
    for (size_t at = 0; at + size <= line.size; at++)
        if (strncasecmp(line.data + at, key, size) == 0)
            return true;
    return false;
}

static bool has_separator(weir_text line)
{
    for (const char *separator = ",;\t|"; *separator; separator++)
        if (memchr(line.data, *separator, line.size))
            return true;
    return false;
}

/* A title such as "[Draft] scores" opens no array. */
static bool opens_array(weir_text line)
{
    if (line.data[0] != '[')
        return false;
    weir_text rest = trimmed((weir_text){line.data + 1, line.size - 1});
    return rest.size == 0 || strchr("{[]\"", rest.data[0]) || line.data[line.size - 1] == ']';
}

/* Text in Windows-1252 may start with such a byte too, as in "€ amounts", but goes on in ASCII. */
static bool opens_map(weir_text head)
{
    unsigned char first = (unsigned char)head.data[0];
    bool goes_on_as_text = head.size > 1 && head.data[1] >= ' ' && head.data[1] <= '~';
    return ((first & 0xf0) == 0x80 || first == 0xde || first == 0xdf) && !goes_on_as_text;
}

static const char *find_line_end(const char *at, const char *end)
{
    while (at < end && *at != '\n' && *at != '\r')
        at++;
    return at < end ? at : NULL;
}

/*
 * The first byte nearly always tells. But a bad first line of JSON looks like a title above a
 * table, so text is read up to the first line that is an object or could be a header.
 */
const char *weir_sniff_format(weir_text head, bool last, const char *key)
{
    if (opens_map(head))
        return head.size > 1 || last ? "msgpack" : NULL;
    const char *end = head.data + (head.size < MOST_TO_SNIFF ? head.size : MOST_TO_SNIFF);
    const char *next = head.data;
    if (head.size >= 3 && memcmp(next, "\xef\xbb\xbf", 3) == 0)
        next += 3;
    last = last || head.size >= MOST_TO_SNIFF;

    bool tabular = false;
    while (next < end) {
        const char *line_end = find_line_end(next, end);
        weir_text line = trimmed((weir_text){next, (size_t)((line_end ? line_end : end) - next)});
        next = line_end ? line_end + 1 : end;
        if (line.size == 0)
            continue;
        if (line.data[0] == '{')
            return "json";
        if (!line_end && !last)
            return NULL;
        if (mentions(line, key) && !opens_array(line) && line.data[line.size - 1] != '}')
            return "csv";
        if (line.data[line.size - 1] == '}' || (!tabular && opens_array(line)))
            return "json";
        tabular = tabular || has_separator(line);
    }
    if (!last)
        return NULL;
    return tabular ? "csv" : "json";
}
