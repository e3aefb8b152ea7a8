#include "io_kafka/group/checkpoint.h"

#include "base/memory.h"
#include "io_kafka/group/copy.h"
#include "io_kafka/topic.h"
#include "ledger/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PIECE_SIZE ((size_t)512 << 10)
#define PIECES_IN_FLIGHT 8

static int64_t number_in(const json_t *head, const char *key)
{
    return json_integer_value(json_object_get(head, key));
}

static bool open_copy(const weir_shelf *shelf, weir_copy *copy, weir_error *error)
{
    *copy = (weir_copy){0};
    if (shelf->folder >= 0 && !weir_copy_open(copy, shelf->folder, shelf->folder_name, error))
        return false;
    return !copy->letter.head || number_in(copy->letter.head, "ledger") == shelf->ledger_id ||
           weir_fail(error, WEIR_BAD_USAGE,
                     "the state in %s is not that of the ledger %s; give --state an empty folder",
                     shelf->folder_name, shelf->names->ledger);
}

bool weir_shelf_open(weir_shelf *shelf, const char *folder, weir_error *error)
{
    shelf->folder = -1;
    shelf->folder_name = folder;
    if (!folder)
        return true;
    if ((mkdir(folder, 0700) != 0 && errno != EEXIST) ||
        (shelf->folder = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return weir_fail(error, WEIR_IO_FAILED, "cannot open the state folder %s: %s", folder,
                         strerror(errno));
    if (flock(shelf->folder, LOCK_EX | LOCK_NB) != 0)
        return weir_fail(error, WEIR_IO_FAILED, "cannot lock the state folder %s: %s", folder,
                         errno == EWOULDBLOCK ? "it is in use by another weir" : strerror(errno));
    weir_copy copy;
    bool ok = open_copy(shelf, &copy, error);
    weir_copy_close(&copy);
    return ok;
}

void weir_shelf_close(weir_shelf *shelf)
{
    if (shelf->folder >= 0)
        close(shelf->folder);
}

/* Saving */

typedef struct {
    weir_writer writer;
    const weir_shelf *shelf;
    weir_courier *courier;
    weir_copy copy;
    json_int_t id;
    json_int_t pieces;
    json_int_t bytes;
    weir_buffer piece;
    weir_buffer letter;
} cutter;

static void send_letter(cutter *self)
{
    weir_parcel parcel = {.topic = self->shelf->names->ledger,
                          .value = weir_buffer_text(&self->letter)};
    self->writer.failed |= !weir_courier_send(self->courier, &parcel);
}

static void send_piece(cutter *self)
{
    json_t *head = json_pack("{s:I, s:I}", "checkpoint", self->id, "piece", self->pieces++);
    weir_copy_write(&self->copy,
                    weir_letter_seal(head, weir_buffer_text(&self->piece), &self->letter));
    send_letter(self);
    self->piece.size = 0;
    if (self->pieces % PIECES_IN_FLIGHT == 0)
        self->writer.failed |= !weir_courier_flush(self->courier);
}

static void put(weir_writer *writer, const void *bytes, size_t size)
{
    cutter *self = (cutter *)writer;
    self->bytes += (json_int_t)size;
    for (weir_text left = {bytes, size}; left.size && !writer->failed;) {
        size_t room = PIECE_SIZE - self->piece.size;
        size_t taken = left.size < room ? left.size : room;
        weir_buffer_add(&self->piece, (weir_text){left.data, taken});
        left = (weir_text){left.data + taken, left.size - taken};
        if (self->piece.size == PIECE_SIZE)
            send_piece(self);
    }
}

static weir_shelf_outcome seal_off(cutter *self, json_t *seal, weir_error *error)
{
    send_piece(self);
    json_object_set_new(seal, "bytes", json_integer(self->bytes));
    if (weir_courier_flush(self->courier) && !self->writer.failed) {
        weir_letter_seal(json_incref(seal), WEIR_TEXT(""), &self->letter);
        send_letter(self);
    }
    if (!weir_courier_flush(self->courier))
        return weir_kafka_hopeless(weir_courier_failure(self->courier, error)) ? WEIR_SHELF_REFUSED
                                                                               : WEIR_SHELF_AGAIN;
    if (self->writer.failed) {
        weir_fail(error, WEIR_IO_FAILED, "cannot checkpoint: spilled events cannot be read");
        return WEIR_SHELF_AGAIN;
    }
    return self->shelf->folder < 0 || weir_copy_keep(&self->copy, error) ? WEIR_SHELF_DONE
                                                                         : WEIR_SHELF_REFUSED;
}

weir_shelf_outcome weir_shelf_put(const weir_shelf *shelf, weir_courier *courier,
                                  const weir_learner *learner, json_t *seal, weir_error *error)
{
    int64_t start;
    int64_t end;
    if (!weir_topic_extent(shelf->kafka, shelf->names->ledger, &start, &end, error))
        return WEIR_SHELF_AGAIN;
    cutter self = {.writer.put = put, .shelf = shelf, .courier = courier, .id = weir_kafka_token()};
    json_object_update_new(seal,
                           json_pack("{s:I, s:I, s:I}", "checkpoint", self.id, "from",
                                     (json_int_t)end, "ledger", (json_int_t)shelf->ledger_id));
    if (shelf->folder >= 0)
        weir_copy_create(&self.copy, shelf->folder, shelf->folder_name);
    weir_copy_write(&self.copy, weir_letter_seal(json_incref(seal), WEIR_TEXT(""), &self.letter));

    weir_learner_save(learner, &self.writer);
    weir_shelf_outcome outcome = seal_off(&self, seal, error);
    weir_copy_close(&self.copy);
    weir_buffer_free(&self.piece);
    weir_buffer_free(&self.letter);
    return outcome;
}

/* Loading */

typedef struct {
    weir_reader reader;
    const weir_shelf *shelf;
    weir_tail *tail;
    weir_copy *copy; /* if not NULL, it is read in place of the tail */
    int64_t id;
    int64_t pieces;
    weir_text left;
    weir_shelf_outcome outcome;
    weir_error error;
} joiner;

/* The next letter of the ledger; NULL at its end, or if `outcome` says that there is trouble. */
static const weir_letter *read_ledger(joiner *self)
{
    weir_tail_news news = WEIR_TAIL_QUIET;
    weir_fail(&self->error, WEIR_IO_FAILED, "stopped");
    while (news == WEIR_TAIL_QUIET && !*self->shelf->stop)
        news = weir_tail_read(self->tail, WEIR_PATIENCE_MS, &self->error);
    if (news == WEIR_TAIL_LETTER)
        return &self->tail->letter;
    if (news != WEIR_TAIL_END)
        self->outcome = news == WEIR_TAIL_REFUSED ? WEIR_SHELF_REFUSED : WEIR_SHELF_AGAIN;
    return NULL;
}

static bool next_piece(joiner *self)
{
    const weir_letter *letter;
    if (self->copy && !weir_copy_read(self->copy, &self->error)) {
        self->outcome = WEIR_SHELF_REFUSED;
        return false;
    }
    do
        letter = self->copy ? &self->copy->letter : read_ledger(self);
    while (!self->copy && letter && weir_letter_number(letter, "checkpoint") != self->id);
    /* A producer that is not idempotent may send a piece twice. */
    if (letter && !weir_letter_is_seal(letter) &&
        weir_letter_number(letter, "piece") < self->pieces)
        return true;
    if (!letter || weir_letter_is_seal(letter) ||
        weir_letter_number(letter, "piece") != self->pieces++)
        return false;
    self->left = letter->body;
    return true;
}

static bool get(weir_reader *reader, void *bytes, size_t size)
{
    joiner *self = (joiner *)reader;
    for (size_t got = 0; got < size;) {
        while (self->left.size == 0)
            if (!next_piece(self))
                return false;
        size_t taken = self->left.size < size - got ? self->left.size : size - got;
        memcpy((char *)bytes + got, self->left.data, taken);
        self->left = (weir_text){self->left.data + taken, self->left.size - taken};
        got += taken;
    }
    return true;
}

/* The first seal from `offset` on that covers the ledger's start; NULL if there is none. */
static json_t *find_seal(joiner *self, int64_t offset, int64_t start)
{
    weir_tail_seek(self->tail, 0, offset);
    const weir_letter *letter;
    while ((letter = read_ledger(self)))
        if (weir_letter_is_seal(letter) && weir_letter_number(letter, "covers") >= start)
            return json_incref(letter->head);
    return NULL;
}

static json_t *choose(joiner *self, weir_copy *copy, int64_t start, int64_t hint)
{
    json_t *seal = hint >= start ? find_seal(self, hint, start) : NULL;
    if (!seal && start > 0 && self->outcome == WEIR_SHELF_DONE)
        seal = find_seal(self, start, start);
    if (!copy->letter.head ||
        (seal && number_in(seal, "covers") > number_in(copy->letter.head, "covers")))
        return seal;
    self->copy = copy;
    json_t *copied = json_incref(copy->letter.head);
    json_object_set(copied, "bytes", json_object_get(seal, "bytes"));
    json_decref(seal);
    return copied;
}

weir_shelf_outcome weir_shelf_take(const weir_shelf *shelf, weir_tail *tail, int64_t start,
                                   int64_t hint, weir_learner *learner, json_t **seal,
                                   weir_error *error)
{
    joiner self = {.reader.get = get, .shelf = shelf, .tail = tail};
    weir_copy copy;
    *seal = NULL;
    if (open_copy(shelf, &copy, &self.error))
        *seal = choose(&self, &copy, start, hint);
    else
        self.outcome = WEIR_SHELF_REFUSED;
    if (*seal && self.outcome == WEIR_SHELF_DONE) {
        self.id = number_in(*seal, "checkpoint");
        if (!self.copy)
            weir_tail_seek(tail, 0, number_in(*seal, "from"));
        if (!weir_learner_load(learner, &self.reader, error) && self.outcome == WEIR_SHELF_DONE) {
            weir_fail_in(error, "cannot use the checkpoint in %s",
                         self.copy ? shelf->folder_name : shelf->names->ledger);
            self.error = *error;
            self.outcome = WEIR_SHELF_REFUSED;
        }
    }
    weir_copy_close(&copy);
    if (self.outcome != WEIR_SHELF_DONE)
        *error = self.error;
    return self.outcome;
}
