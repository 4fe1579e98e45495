/* Byte scanning for fields.pyx. Every x86-64 has SSE2; other processors take the plain loops. */
#include "vector.h"
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Bytes are read as little-endian words."
#endif

/* A bit for each of 64 bytes that is a line feed or either separator. */
INLINE uint64_t find_breaks(const uint8_t *at, uint8_t one, uint8_t other) {
    uint64_t bits = 0;
#ifdef __SSE2__
    for (int place = 0; place < 64; place += 16) {
        __m128i bytes = _mm_loadu_si128((const __m128i *)(at + place));
        __m128i found = _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')) |
                        _mm_cmpeq_epi8(bytes, _mm_set1_epi8(one)) |
                        _mm_cmpeq_epi8(bytes, _mm_set1_epi8(other));
        bits |= (uint64_t)_mm_movemask_epi8(found) << place;
    }
#else
    for (int place = 0; place < 64; place++)
        bits |= (uint64_t)((at[place] == '\n') | (at[place] == one) | (at[place] == other)) << place;
#endif
    return bits;
}

/* Lists where fields end, from `start` until at least `wanted` are found or the text runs out, and
   returns how many. If `spaced`, it lists both ends of each run of bytes that are not breaks.
   `edges` needs room for 80 more. */
DISPATCH static int list_edges(const uint8_t *text, int32_t start, int32_t size, uint8_t separator,
                               int spaced, int32_t *edges, int wanted) {
    int count = 0;
    uint8_t last[64];
    for (uint64_t before = 1; count < wanted && start < size; start += 64) {
        const uint8_t *at = text + start;
        if (size - start < 64) at = memcpy(memset(last, spaced ? ' ' : 0, 64), at, size - start);
        uint64_t breaks = find_breaks(at, separator, spaced ? '\t' : separator);
        uint64_t bits = spaced ? breaks ^ (breaks << 1 | before) : breaks;
        before = breaks >> 63;
        int32_t *edge = edges + count;
        count += __builtin_popcountll(bits);
        /* In rounds, with waste past the last: the end of a plain loop cannot be predicted. */
        for (; bits; edge += 10)
            for (int place = 0; place < 10; place++, bits &= bits - 1)
                ((volatile int32_t *)edge)[place] = start + __builtin_ctzll(bits | 1ULL << 63);
    }
    return count;
}

/* Counts line feeds, and sets `odd` if there is a NUL or a carriage return. */
DISPATCH static int64_t count_lines(const uint8_t *text, int64_t size, uint8_t *odd) {
    int64_t lines = 0;
    uint8_t marks = 0;
    for (; size > 0; text += 224, size -= 224) {
        uint8_t found = 0; /* A narrow counter lets the compiler use whole vectors. */
        for (int place = 0; place < (size < 224 ? size : 224); place++) {
            found += text[place] == '\n';
            marks |= -(text[place] == 0) | -(text[place] == '\r');
        }
        lines += found;
    }
    *odd = marks;
    return lines;
}

/* Reads up to `MOST_ROWS` fields, each from `gap` past one edge to the next, with `step` edges
   between rows. It takes a minus and up to 16 bytes of digits with at most one point. It lists the
   other rows in `left`, and returns how many.

   Each stage has its own loop: the processor overlaps many rows only if their chains are short. */
#define MOST_ROWS 256
DISPATCH static int read_short_numbers(const uint8_t *text, const int32_t *edge, int step, int gap,
                                       int rows, double *restrict values, int32_t *restrict left) {
    int count = 0;
#ifdef __SSE2__
    static const double powers[2][16] = {
        {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15},
        {-1e0, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6, -1e7, -1e8, -1e9, -1e10, -1e11, -1e12, -1e13,
         -1e14, -1e15}};
    static const int64_t ramp[4] = {0, 0, -1, -1};
#define LAST_BYTES(count) _mm_loadu_si128((const __m128i *)((const char *)ramp + (count)))
    __m128i digits[MOST_ROWS];
    int32_t halves[MOST_ROWS][2], negative[MOST_ROWS], kept[MOST_ROWS];
    for (int row = 0; row < rows; row++, edge += step) {
        int start = edge[0] + gap, end = edge[1], minus = text[start] == '-';
        int size = end - start - minus;
        negative[row] = minus;
        if (size > 0 && size <= 16 && end >= 16 && (size > 1 || text[end - 1] != '.'))
            digits[row] = LAST_BYTES(size) &
                          (_mm_loadu_si128((const __m128i *)(text + end - 16)) ^ _mm_set1_epi8('0'));
        else
            digits[row] = _mm_set1_epi8('x');
    }
    for (int row = 0; row < rows; row++) {
        int others = _mm_movemask_epi8(_mm_cmpgt_epi8(digits[row], _mm_set1_epi8(9)));
        int points = _mm_movemask_epi8(_mm_cmpeq_epi8(digits[row], _mm_set1_epi8('.' ^ '0')));
        if (others != points || points & (points - 1)) left[count++] = row;
        kept[row] = points ? 15 - __builtin_ctz(points) : 16;
        values[row] = powers[negative[row]][kept[row] & 15];
    }
    for (int row = 0; row < rows; row++) {
        /* The digits before the point move along by one, and so close over it. */
        __m128i stay = LAST_BYTES(kept[row]);
        __m128i joined = (digits[row] & stay) | (_mm_slli_si128(digits[row], 1) & ~stay);
        __m128i pairs = _mm_srli_epi16(_mm_mullo_epi16(joined, _mm_set1_epi16(10 << 8 | 1)), 8);
        __m128i fours = _mm_madd_epi16(pairs, _mm_set1_epi32(1 << 16 | 100));
        __m128i eights = _mm_madd_epi16(_mm_packs_epi32(fours, fours), _mm_set1_epi32(1 << 16 | 10000));
        memcpy(halves[row], &eights, 8);
    }
    /* The product is exact. So is the sum where there are decimals, so the result is rounded once. */
    for (int row = 0; row < rows; row++)
        values[row] = (halves[row][0] * 1e8 + halves[row][1]) / values[row];
#else
    for (; count < rows; count++) left[count] = count;
#endif
    return count;
}
