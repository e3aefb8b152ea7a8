/* For the paths of base/bits.h that have no instruction to transpose bits. It needs their types. */
#pragma once

/* Transposes squares of eight rows by eight cells, where a cell is `size` bits: 1 or 8. */
WEIR_VECTOR void weir_bits_transpose(weir_bits rows[8], int size)
{
    WEIR_UNROLLED
    for (int step = 1; step < 8; step *= 2) {
        int shift = step * size;
        uint64_t low_halves = UINT64_MAX / ((UINT64_C(1) << shift) + 1);
        WEIR_UNROLLED
        for (int i = 0; i < 8; i++) {
            if (i & step)
                continue;
            weir_bits change = (rows[i] >> shift ^ rows[i + step]) & low_halves;
            rows[i] ^= change << shift;
            rows[i + step] ^= change;
        }
    }
}
