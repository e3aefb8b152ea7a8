#include "engine/keys.h"

#include "base/memory.h"

/* Finds the child, or makes it of the next spare key. */
static weir_key *branch(weir_key *parent, weir_step step, weir_key **spare)
{
    weir_key *key =
        step.key.data ? weir_key_member(parent, step.key) : weir_key_element(parent, step.index);
    if (!key) {
        key = (*spare)++;
        *key = (weir_key){.step = step, .parent = parent, .sibling = parent->children};
        parent->children = key;
        parent->hints |= weir_key_hint(step.key);
    }
    return key;
}

static void assign(weir_key *key, const weir_field *field, size_t slot)
{
    key->slots |= UINT64_C(1) << slot;
    key->numeric |= field->numeric;
    for (; key; key = key->parent)
        key->name = field->name;
}

weir_key *weir_keys_new(const weir_shape *shape)
{
    size_t most = 1 + WEIR_NOTE_COUNT;
    for (size_t slot = 0; slot < shape->fields.count; slot++)
        most += shape->fields.items[slot].depth + 1;
    weir_key *root = weir_alloc(most, sizeof *root);
    weir_key *spare = root + 1;

    /* A search meets the last child first, and fields are far commoner than notes. */
    for (weir_note note = 0; note < WEIR_NOTE_COUNT; note++) {
        weir_step step = {.key = weir_text_of(shape->note_keys[note])};
        weir_key *key = branch(root, step, &spare);
        if (!key->is_note)
            key->note = note;
        key->is_note = true;
    }
    for (size_t slot = 0; slot < shape->fields.count; slot++) {
        const weir_field *field = &shape->fields.items[slot];
        weir_key *key = root;
        for (size_t i = 0; i < field->depth; i++)
            key = branch(key, field->steps[i], &spare);
        assign(key, field, slot);
        assign(branch(root, (weir_step){.key = weir_text_of(field->name)}, &spare), field, slot);
    }
    return root;
}
